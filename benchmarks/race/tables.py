"""Results as text."""

from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks.race.goals import verdicts
from benchmarks.race.results import Entry, Result


def as_text(results: Sequence[Result]) -> str:
    lines = ["Medians, with the range. CPU and memory are the contestant's, without the database servers'."]
    for result in results:
        lines += ["", *_table(result)]
    lines += ["", "Goals"]
    for result in results:
        lines += [f"{each.outcome:<14}{result.case:<17}{each.goal}: {each.evidence}" for each in verdicts(result)]
    return "\n".join(lines)


def _table(result: Result) -> Iterator[str]:
    unit, scale = ("ms a job", 1000) if result.case == "server" else ("s", 1)
    width = max(map(len, result.entries)) + 2
    yield f"{result.heading} ({result.conditions})"
    yield _row("", width, ["runs", f"wall, {unit}", f"CPU, {unit}", "peak RSS, MB", "PSS, MB"])
    for name, entry in result.entries.items():
        yield f"{name:<{width}}FAILED: {entry.failure}" if entry.failure else _row(name, width, _cells(entry, scale))
    for name, entry in result.entries.items():
        if entry.note:
            yield f"Note: {name} {entry.note}"


def _cells(entry: Entry, scale: int) -> list[str]:
    return [
        str(len(entry.runs)),
        _spread([run.wall_seconds * scale for run in entry.runs], 2),
        _spread([run.cpu_seconds * scale for run in entry.runs], 2),
        _spread([run.peak_rss_mb for run in entry.runs], 0),
        f"{median(run.pss_at_peak_mb for run in entry.runs):.0f}",
    ]


def _spread(values: Sequence[float], digits: int) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def _row(label: str, width: int, cells: Sequence[str]) -> str:
    return f"{label:<{width}}" + "".join(map(str.rjust, cells, (4, 26, 26, 21, 9)))
