"""What a race found, and its form in a JSON file."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measure import BenchmarkFailed, Usage

QANAT = "qanat"
PIPE, BINARY_PIPE = PIPES = ("pipe", "pipe, binary")
DLT, DUCKDB, INGESTR = PEERS = ("dlt", "duckdb", "ingestr")
DLT_ADBC = "dlt, ADBC"
TENTH = "qanat, a tenth"
TWO_TASKS = "qanat, two tasks"
INDEXES_FIRST = "qanat, indexes first"
HELP = "qanat --help"
BARE_LOOP = "bare loop"
WITH_FILTER = "{}, filter"


@dataclass
class Entry:
    """One contestant in one case. With a `failure` it has no time, whatever its earlier runs took."""

    runs: list[Usage] = field(default_factory=list)
    failure: str | None = None
    note: str | None = None

    @property
    def seconds(self) -> float:
        return median(run.wall_seconds for run in self.runs)

    @property
    def megabytes(self) -> float:
        return median(run.peak_rss_mb for run in self.runs)


@dataclass(frozen=True)
class Result:
    case: str
    title: str
    rows: int
    conditions: str
    entries: dict[str, Entry]

    @property
    def finishers(self) -> dict[str, Entry]:
        return {name: entry for name, entry in self.entries.items() if not entry.failure}

    @property
    def heading(self) -> str:
        return f"{self.title}: {self.rows:,} rows"


def family(contestant: str) -> str:
    """`qanat` for `qanat, a tenth` and the like."""
    return contestant.replace(",", " ").split()[0]


def save(results: Iterable[Result], file: Path) -> None:
    file.write_text(json.dumps([asdict(result) for result in results], indent=1) + "\n")


def load(files: Iterable[Path]) -> dict[str, Result]:
    """By case. A later file's case replaces an earlier one whole, since only runs that took turns compare."""
    results = {}
    for file in files:
        try:
            results |= {saved["case"]: _result(saved) for saved in json.loads(file.read_text())}
        except OSError as error:
            raise BenchmarkFailed(f"cannot read {file}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise BenchmarkFailed(f"{file} holds no results: give a file that --json wrote") from None
    return results


def _result(saved: dict[str, Any]) -> Result:
    entries = {
        name: Entry(**entry | {"runs": [Usage(**run) for run in entry["runs"]]})
        for name, entry in saved["entries"].items()
    }
    return Result(**saved | {"entries": entries})
