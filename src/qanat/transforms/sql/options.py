"""The Sql transform's options."""

from __future__ import annotations

from enum import StrEnum

from pydantic import Field, field_validator

from qanat.connectors.options import OptionError
from qanat.data.table import Table
from qanat.transforms.contract import Step, TransformOptions
from qanat.transforms.sql.syntax import Call, QueryError

_VARYING = frozenset({"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "NOW", "RAND", "RANDOM", "UUID"})
"""When they are called with no argument."""


class Engine(StrEnum):
    ZETA = "ZETA"


class SqlOptions(TransformOptions):
    """Filters rows and computes columns with one `SELECT`. See [SQL](sql.md)."""

    query: str = Field(description="`SELECT .. FROM name [LATERAL VIEW ..] [WHERE ..]`.")
    engine: Engine = Field(Engine.ZETA, description="The dialect of `query`.")

    @field_validator("query")
    @classmethod
    def _parses(cls, query: str) -> str:
        from qanat.transforms.sql.parsing import parse

        try:
            parse(query)
        except QueryError as error:
            raise OptionError(f"{error.at}: {error.cause}", fix=error.fix, lacking=error.lacking) from None
        return query

    def slow_imports(self) -> list[str]:
        return ["qanat.transforms.sql.parsing", "qanat.transforms.sql.selecting"]

    def why_incomparable(self, gets_changes: bool) -> str | None:
        from qanat.transforms.sql.parsing import parse

        calls = (node for node in parse(self.query).walk() if isinstance(node, Call) and not node.operands)
        varying = next((call.function for call in calls if call.function in _VARYING), None)
        return varying and f"calls {varying}, which gives another value each time"

    def bind(self, table: Table) -> Step:
        from qanat.transforms.sql.parsing import parse
        from qanat.transforms.sql.selecting import step_of

        return step_of(parse(self.query), table)
