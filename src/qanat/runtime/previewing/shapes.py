"""A preview as JSON. The keys are public: add to them, and change none."""

from typing_extensions import TypedDict


class ColumnPreview(TypedDict):
    name: str
    type: str
    nullable: bool


class TablePreview(TypedDict):
    """Values are text, so that no reader of JSON rounds them."""

    table: str
    columns: list[ColumnPreview]
    key: list[str]
    rows: list[list[str | None]]


class SinkPreview(TypedDict):
    """`problem` says why the statements are unknown."""

    sink: str
    target: str
    tables: list[TablePreview]
    statements: list[str]
    problem: str | None


class Preview(TypedDict):
    name: str
    sinks: list[SinkPreview]
    warnings: list[str]
