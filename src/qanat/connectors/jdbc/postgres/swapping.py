"""Replaces rows in PostgreSQL, where foreign keys stay on throughout."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.connectors.jdbc.swapper import Reference, Shadow, Swapper, references_of
from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError

# A key on a partition counts as one on its table. A key that a partition merely inherits is left out.
_REFERENCES = """
    WITH RECURSIVE family(oid, place) AS (
        SELECT to_regclass(name)::oid, place FROM unnest(%s::text[]) WITH ORDINALITY AS given(name, place)
        UNION SELECT inhrelid, place FROM pg_inherits JOIN family ON inhparent = family.oid
    )
    SELECT k.oid, n.nspname, c.relname, place, own.attname, its.attname, k.confdeltype = 'a'
    FROM pg_constraint k
    JOIN family ON family.oid = k.confrelid
    JOIN pg_class c ON c.oid = k.conrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part(own, its, number)
    JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = part.own
    JOIN pg_attribute its ON its.attrelid = k.confrelid AND its.attnum = part.its
    WHERE k.contype = 'f'
        AND NOT EXISTS (SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid <> k.conrelid)
    ORDER BY k.oid, place, number"""
_PLAIN_INDEXES = """
    SELECT indexrelid::regclass::text FROM pg_index
    WHERE indrelid = to_regclass(%s) AND NOT indisunique AND NOT indisexclusion"""


class PostgresSwapper(Swapper[PostgresSession]):
    def is_plain_table(self, path: TablePath) -> bool:
        sql = "SELECT 1 FROM pg_class WHERE oid = to_regclass(%s) AND relkind IN ('r', 'p')"
        return bool(self.session.query(sql, [self.session.name_of(path)]))

    def references(self, paths: Collection[TablePath]) -> list[Reference]:
        parents = list(paths)
        rows = self.session.query(_REFERENCES, [list(map(self.session.name_of, parents))])
        return references_of(
            (oid, TablePath(parents[place - 1].database, schema, name), parents[place - 1], own, its, is_passive)
            for oid, schema, name, place, own, its, is_passive in rows
        )

    def check(self, references: Sequence[Reference]) -> None:
        _key_that_stays(references)

    def create(self, shadow: Shadow, target: Table, always_written: Collection[str]) -> None:
        session, name = self.session, self.session.name_of(shadow.path)
        parts = " ".join(f"INCLUDING {part}" for part in ("CONSTRAINTS", "DEFAULTS", "GENERATED", "INDEXES"))
        session.execute(f"CREATE TABLE {name} (LIKE {session.name_of(target.path)} {parts})")
        # The other columns get their values in the swap. A default could tie the shadow to the target's sequence.
        unwritten = [column.name for column in target.columns if not (column.generated or column.name in shadow.names)]
        changes = [f"DROP COLUMN {session.quote(column)} CASCADE" for column in unwritten]
        changes += [f"ALTER COLUMN {session.quote(column)} DROP DEFAULT" for column in always_written]
        if changes:
            session.execute(f"ALTER TABLE {name} {', '.join(changes)}")
        for (index,) in session.query(_PLAIN_INDEXES, [name]):
            session.execute(f"DROP INDEX {index}")

    def lock(self, shadows: Sequence[Shadow], references: Sequence[Reference]) -> None:
        session = self.session
        session.execute(f"LOCK TABLE {', '.join(session.name_of(each.target) for each in shadows)} IN EXCLUSIVE MODE")
        if not all(reference.is_left_to_server for reference in references):
            session.execute("SET LOCAL row_security = off")  # A policy could hide the rows that a cascade would take.
            session.execute(f"ANALYZE {', '.join(session.name_of(each.path) for each in shadows)}")

    def swap(self, shadows: Sequence[Shadow], references: Sequence[Reference]) -> None:
        """Foreign keys are checked when a statement ends, so within one the order of tables and rows is free."""
        if not references:
            super().swap(shadows, references)
            return
        steps, referrers = [], defaultdict(list)
        for reference in references:
            referrers[reference.parent].append(reference)
        for number, shadow in enumerate(shadows):
            key = _key_that_stays(referrers[shadow.target])
            earlier = "TRUE"
            for place, change in enumerate(self._changes(shadow, key)):
                steps.append(f"step_{number}_{place} AS ({change} AND {earlier} RETURNING 1)")
                # A step may need a unique value that an earlier one frees. Counting their rows makes them go first.
                earlier += f" AND (SELECT count(*) FROM step_{number}_{place}) >= 0"
        self.session.execute(f"WITH {', '.join(steps)} SELECT")

    def insertion(self, shadow: Shadow, clause: str = "OVERRIDING SYSTEM VALUE") -> str:
        return super().insertion(shadow, clause)

    def _changes(self, shadow: Shadow, key: Sequence[str]) -> Iterator[str]:
        """Each ends in a condition. With no key, no row stays."""
        quote, old, new = self.session.quote, self.session.name_of(shadow.target), self.session.name_of(shadow.path)
        is_same = " AND ".join(f"t.{name} = s.{name}" for name in map(quote, key)) or "FALSE"
        yield f"DELETE FROM {old} t WHERE NOT EXISTS (SELECT FROM {new} s WHERE {is_same})"
        if key and (others := [quote(name) for name in shadow.names if name not in key]):
            update = ", ".join(f"{name} = s.{name}" for name in others)
            yield f"UPDATE {old} t SET {update} FROM {new} s WHERE {is_same}"
        yield f"{self.insertion(shadow)} WHERE NOT EXISTS (SELECT FROM {old} t WHERE {is_same})"


def _key_that_stays(references: Sequence[Reference]) -> Sequence[str]:
    """Deleting a row sets off ON DELETE even if the row comes back, so such a table is merged by that key."""
    keys = sorted({tuple(sorted(each.parent_columns)) for each in references if not each.is_left_to_server})
    if len(keys) > 1:
        raise JobError(
            f"foreign keys with ON DELETE refer to both ({', '.join(keys[0])}) and ({', '.join(keys[1])}), "
            "so its rows cannot be replaced without setting one off",
            fix="make those on one of the two ON DELETE NO ACTION",
        )
    return keys[0] if keys else ()
