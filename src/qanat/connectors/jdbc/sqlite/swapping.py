"""Replaces rows in SQLite. Only a table's own text has its checks and collations, so its shadow is made from that."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cached_property

from qanat.connectors.jdbc.address import Product
from qanat.connectors.jdbc.sql_text import tokens
from qanat.connectors.jdbc.sqlite.session import SqliteSession
from qanat.connectors.jdbc.swapper import Reference, Shadow, Swapper, references_of
from qanat.data.table import Table, TablePath

_REFERENCES = """
    SELECT k.id, m.name, k.`table`, k.`from`,
        coalesce(k.`to`, (SELECT name FROM pragma_table_info(k.`table`) WHERE pk = k.seq + 1))
    FROM sqlite_master m, pragma_foreign_key_list(m.name) k WHERE m.type = 'table' ORDER BY m.name, k.id, k.seq"""
_QUOTED = r"""(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^\]]*\]"""
_NAME = rf"(?:{_QUOTED}|[\w$]+)"
_NAMES = rf"\((?:{_QUOTED}|[^)])*\)"
_FOREIGN_KEY = re.compile(
    rf"(?P<quoted>{_QUOTED})|(?:(?:,\s*)?(?:\bCONSTRAINT\s*{_NAME}\s*)?\bFOREIGN\s+KEY\s*{_NAMES}\s*)?"
    rf"\bREFERENCES\b\s*{_NAME}(?:\s*{_NAMES})?(?:\s*ON\s+\w+\s+(?:SET\s+|NO\s+)?\w+|\s*MATCH\s+\w+)*"
    r"(?:\s*(?:NOT\s+)?DEFERRABLE(?:\s+INITIALLY\s+\w+)?)?",
    re.IGNORECASE,
)
_HEAD = re.compile(rf"(?:{_QUOTED}|[^(])*")


class SqliteSwapper(Swapper[SqliteSession]):
    insert = "INSERT OR ABORT"

    @cached_property
    def _definitions(self) -> dict[str, list[str]]:
        """Each table's, and then those of its unique indexes. Read at once, since this catalog has no index."""
        found: dict[str, list[str]] = {}
        wanted = "sql LIKE 'CREATE TABLE%' OR sql LIKE 'CREATE UNIQUE INDEX%'"
        for name, sql in self.session.query(
            f"SELECT tbl_name, sql FROM sqlite_master WHERE {wanted} ORDER BY type DESC"
        ):
            found.setdefault(name.lower(), []).append(sql)
        return found

    def is_plain_table(self, path: TablePath) -> bool:
        return path.name.lower() in self._definitions

    def references(self, paths: Collection[TablePath]) -> list[Reference]:
        given = {path.name.lower(): path for path in paths}

        def path_of(name: str) -> TablePath:
            return given.get(name.lower()) or TablePath(None, None, name)

        found = references_of(
            (key, path_of(child), path_of(parent), own, its, False)
            for key, child, parent, own, its in self.session.query(_REFERENCES)
            if its
        )
        if self.session.query("PRAGMA foreign_keys") == [(1,)]:
            return [each for each in found if each.child in paths or each.parent in paths]
        # As in any write, the new rows are not checked. Other tables' rows still keep their parents.
        return [each for each in found if each.child not in paths and each.parent in paths]

    def create(self, shadow: Shadow, target: Table, always_written: Collection[str]) -> None:
        session, name = self.session, self.session.name_of(shadow.path)
        table, *indexes = map(_body, self._definitions[target.path.name.lower()])
        session.execute(f"CREATE TABLE {name} {_FOREIGN_KEY.sub(lambda found: found['quoted'] or ' ', table)}")
        for number, index in enumerate(indexes):
            session.execute(f"CREATE UNIQUE INDEX {session.quote(f'{shadow.path.name}_{number}')} ON {name} {index}")

    def set_up(self) -> None:
        self.session.execute("PRAGMA foreign_keys = OFF")  # Nothing may cascade. The caller checks the result.


def _body(definition: str) -> str:
    """From its first bracket on, without comments."""
    plain = "".join(" " if kind == "comment" else text for kind, text in tokens(definition, Product.SQLITE))
    return _HEAD.sub("", plain, count=1)
