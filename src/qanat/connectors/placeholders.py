"""Sink placeholders, such as `${table_name}`, filled for each table that reaches the sink."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from qanat.data.table import KeyKind, Table
from qanat.model.errors import JobError

_PLACEHOLDER = re.compile(r"\$\{(\w+)(?::([^}]*))?\}")
_PARTS_OF_A_PATH = ("database_name", "schema_name", "table_name")
_HARMLESS_IN_SQL = re.compile(r"(?:[\w$ ,.]|-(?!-))*")


def fill(template: str, table: Table, *, is_sql: bool = False, escape: Callable[[str], str] = str) -> str:
    """SQL is the user's own, so nothing can be quoted for it: a name that could change its meaning is refused."""
    if "${" not in template:
        return template
    values = _texts(table)

    def value_of(placeholder: re.Match[str]) -> str:
        name, default = placeholder.groups()
        if name not in values:
            return placeholder[0]
        if not (value := values[name]):
            return default.strip() if default is not None else "" if name in _PARTS_OF_A_PATH else placeholder[0]
        if is_sql and not _HARMLESS_IN_SQL.fullmatch(value):
            raise JobError(
                f"{placeholder[0]} would put {value!r} into SQL, where it is more than a name",
                at=f"table {table.id}",
                fix="write this table's statement out, or use generate_sink_sql",
            )
        return escape(value)

    return _PLACEHOLDER.sub(value_of, template)


def fill_list(templates: Sequence[str], table: Table) -> list[str]:
    """A list that is just `${primary_key}` or its like becomes those columns: none, if the table has none."""
    lists = {f"${{{name}}}": columns for name, columns in _column_lists(table).items()}
    if len(templates) == 1 and templates[0] in lists:
        return list(lists[templates[0]])
    return [fill(template, table) for template in templates]


def _column_lists(table: Table) -> dict[str, Sequence[str]]:
    def first_key(kind: KeyKind) -> Sequence[str]:
        return next((key.columns for key in table.keys if key.kind is kind), ())

    return {
        "primary_key": first_key(KeyKind.PRIMARY),
        "unique_key": first_key(KeyKind.UNIQUE),
        "field_names": table.names,
    }


def _texts(table: Table) -> dict[str, str | None]:
    path = table.path
    return {
        **dict(zip(_PARTS_OF_A_PATH, (path.database, path.schema, path.name), strict=True)),
        "schema_full_name": ".".join(part for part in (path.database, path.schema) if part),
        "table_full_name": table.id,
        **{name: ",".join(columns) for name, columns in _column_lists(table).items()},
    }
