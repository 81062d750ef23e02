"""What `--json` prints for the commands that no route answers. The keys are public: add to them, and change none."""

from typing import Literal

from typing_extensions import TypedDict


class Problem(TypedDict):
    at: str | None
    cause: str
    fix: str | None


class JobGap(Problem):
    feature: str


class JobDifference(TypedDict):
    name: str
    at: str


class CheckedJob(TypedDict):
    file: str
    verdict: Literal["unchanged", "differs", "lacks", "invalid"]
    differences: list[JobDifference]
    lacks: list[JobGap]
    error: Problem | None
    warnings: list[str]


class CommonGap(TypedDict):
    feature: str
    jobs: int
    jobs_lacking_only_this: int


class CommonDifference(TypedDict):
    name: str
    how: str
    jobs: int


class MigrationReport(TypedDict):
    """`totals` counts the jobs of each verdict."""

    totals: dict[str, int]
    lacks: list[CommonGap]
    differences: list[CommonDifference]
    jobs: list[CheckedJob]


class DifferingRow(TypedDict):
    """Values are text, so that no reader of JSON rounds them."""

    fault: Literal["missing", "extra", "changed"]
    key: dict[str, str | None]
    columns: list[str]
    on_record: bool


class Comparison(TypedDict):
    equal: bool
    exists: bool
    source_rows: int
    target_rows: int
    missing: int
    extra: int
    changed: int
    on_record: int
    first: list[DifferingRow]


class Repaired(TypedDict):
    before: Comparison
    written: int
    deleted: int


class VerifiedTable(Comparison):
    sink: str
    table: str
    unusable_rows: int
    changing: int
    notes: list[str]
    repair: Repaired | None


class Verification(TypedDict):
    equal: bool
    tables: list[VerifiedTable]


class Promise(TypedDict):
    delivery: str
    reason: str


class PluginOption(TypedDict):
    name: str
    type: str
    required: bool
    default: str | None
    description: str


class PluginEntry(TypedDict):
    name: str
    role: str
    package: str
    purpose: str
    guarantee: Promise | None
    caveat: str | None
    missing_extra: str | None
    error: str | None
    options: list[PluginOption]
