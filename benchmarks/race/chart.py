"""Results as an SVG bar chart: a panel for each case, each on its own scale."""

from collections.abc import Iterator, Sequence
from html import escape

from benchmarks.race.results import PEERS, QANAT, Entry, Result, family

_COLUMNS = 2
_PANEL_WIDTH = 440
_LABEL_WIDTH = 90
_BAR_AND_LABEL_WIDTH = 360
_LINE = 19
_CHARACTER_WIDTH = 6.2
_MARGIN = 16
# Its own white card, since an image cannot know the colour of the page around it.
_STYLE = (
    "text{font:12px system-ui,sans-serif;fill:#1f2328}.title{font-weight:600}.quiet{fill:#59636e}"
    ".card{fill:#fff;stroke:#d1d9e0}.ours{fill:#0969da}.peer{fill:#8c959f}.limit{fill:#d4a72c}"
    ".range{stroke:#1f2328;stroke-opacity:.6}"
)
_CAPTION = "Median wall time, with the range of the runs. Shorter is better. Each panel has its own scale."


def as_svg(results: Sequence[Result]) -> str:
    shapes = [_text(_MARGIN, _MARGIN + 10, _CAPTION, "quiet")]
    top = _MARGIN + 2 * _LINE + 4
    for start in range(0, len(results), _COLUMNS):
        side_by_side = results[start : start + _COLUMNS]
        for column, result in enumerate(side_by_side):
            shapes += [f'<g transform="translate({_MARGIN + column * _PANEL_WIDTH} {top})">', *_panel(result), "</g>"]
        top += (max(len(result.entries) for result in side_by_side) + 2) * _LINE
    width, height = _COLUMNS * _PANEL_WIDTH + _MARGIN, top - _LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}">',
            f"<title>{_CAPTION}</title><style>{_STYLE}</style>",
            f'<rect class="card" x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="6"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _panel(result: Result) -> Iterator[str]:
    yield _text(0, 0, result.heading, "title")
    left = max(_LABEL_WIDTH, max(map(len, result.entries)) * _CHARACTER_WIDTH + 8)
    longest = max((run.wall_seconds for entry in result.finishers.values() for run in entry.runs), default=1)
    ranked = sorted(result.entries.items(), key=lambda pair: float("inf") if pair[1].failure else pair[1].seconds)
    for line, (name, entry) in enumerate(ranked, 1):
        y = line * _LINE
        yield _text(0, y, name)
        if entry.failure:
            yield _text(left, y, "did not complete", "quiet")
        else:
            yield from _bar(name, entry, left, y, (_BAR_AND_LABEL_WIDTH - left) / longest)


def _bar(name: str, entry: Entry, left: float, y: float, pixels_a_second: float) -> Iterator[str]:
    kind = "ours" if family(name) == QANAT else "peer" if family(name) in PEERS else "limit"
    ends = [left + run.wall_seconds * pixels_a_second for run in entry.runs]
    width = entry.seconds * pixels_a_second
    yield f'<rect class="{kind}" x="{left:.1f}" y="{y - 11}" width="{width:.1f}" height="13" rx="2"/>'
    yield f'<path class="range" d="M{min(ends):.1f} {y - 4.5}H{max(ends):.1f}"/>'
    seconds = entry.seconds
    yield _text(max(ends) + 6, y, f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s")


def _text(x: float, y: float, words: str, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f'<text{attribute} x="{x:.1f}" y="{y}">{escape(words)}</text>'
