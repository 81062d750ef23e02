"""What one contestant is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import PARALLELISM
from benchmarks.race.cases import Case
from tests.support.databases import ServerDatabase

# It keeps 99% of the rows, so that it cannot pay for itself by leaving less to write.
FILTER = (
    "select *, amount * 2 as doubled, customer_id % 100 as bucket, upper(email) as loud "
    "from {} where customer_id >= 1000"
)


@dataclass(frozen=True, kw_only=True)
class Task:
    case: Case
    rows: int
    source: ServerDatabase | Path
    """A database with `orders`, or a CSV file with a header."""
    target: ServerDatabase | Path
    """A database, or a folder for Parquet."""
    state: Path
    """A folder for all that the contestant keeps on disk."""
    is_filtered: bool = False

    @property
    def parallelism(self) -> int:
        return 1 if self.case.is_small else PARALLELISM

    @property
    def numeric_flags(self) -> list[str]:
        """The columns that are TINYINT(1) in the source and boolean in the target."""
        is_converted = (self.case.source, self.case.sink) == ("mysql", "postgres")
        return [column.name for column in self.case.columns if is_converted and column.job_type == "boolean"]

    def query(self, relation: str) -> str:
        return FILTER.format(relation) if self.is_filtered else f"select * from {relation}"
