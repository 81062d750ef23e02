"""What a route's runs add up to, as text and as JSON."""

from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from benchmarks.contestants import QANAT
from benchmarks.measure import Usage

GOAL_RATIO = 1.25
GOAL_MEMORY_MB = 500


@dataclass(frozen=True)
class Report:
    route: str
    runs: dict[str, list[Usage]]

    @property
    def fastest_pipe(self) -> str:
        return min(self.runs.keys() - {QANAT}, key=self.median_seconds)

    @property
    def ratio(self) -> float:
        return self.median_seconds(QANAT) / self.median_seconds(self.fastest_pipe)

    def median_seconds(self, contestant: str) -> float:
        return median(run.wall_seconds for run in self.runs[contestant])

    def hungriest_run(self, contestant: str) -> Usage:
        return max(self.runs[contestant], key=lambda run: run.peak_rss_mb)

    def as_json(self) -> dict[str, Any]:
        return {
            "route": self.route,
            "ratio": self.ratio,
            "fastest_pipe": self.fastest_pipe,
            "median_seconds": {name: self.median_seconds(name) for name in self.runs},
            "peak_rss_mb": self.hungriest_run(QANAT).peak_rss_mb,
            "runs": {name: [asdict(run) for run in runs] for name, runs in self.runs.items()},
        }

    def as_text(self) -> str:
        rss_mb = self.hungriest_run(QANAT).peak_rss_mb
        headings = ("median s", "min s", "max s", "client CPU s", "peak RSS MB", "PSS MB")
        return "\n".join(
            [
                row(self.route, *headings),
                *map(self._contestant_row, self.runs),
                f"Time:   {self.ratio:.2f} times `{self.fastest_pipe}` {verdict(self.ratio, GOAL_RATIO)}",
                f"Memory: {rss_mb:.0f} MB over all of Qanat's processes {verdict(rss_mb, GOAL_MEMORY_MB)}",
            ]
        )

    def _contestant_row(self, name: str) -> str:
        walls = [run.wall_seconds for run in self.runs[name]]
        seconds = [median(walls), min(walls), max(walls), median(run.cpu_seconds for run in self.runs[name])]
        hungriest = self.hungriest_run(name)
        megabytes = [hungriest.peak_rss_mb, hungriest.pss_at_peak_mb]
        return row(name, *(f"{value:.2f}" for value in seconds), *(f"{value:.0f}" for value in megabytes))


def row(label: str, *cells: str) -> str:
    return f"{label:<22}" + "".join(f"{cell:>14}" for cell in cells)


def verdict(value: float, goal: float) -> str:
    return f"(goal: at most {goal}; {'met' if value <= goal else 'MISSED'})"
