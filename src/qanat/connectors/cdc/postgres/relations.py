"""Finds schema changes: in the relation messages before rows, and in the catalog for those that no row follows."""

from __future__ import annotations

import struct
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Altered, Point, Watch
from qanat.connectors.cdc.postgres.defining import Definer, Field, Redefinition, State, oid_of
from qanat.connectors.cdc.postgres.points import Transaction
from qanat.connectors.cdc.postgres.slot import Slot
from qanat.connectors.cdc.postgres.wire import malformed
from qanat.model.errors import JobError

_LOOK_SECONDS = 1
_LOOKING_SHARE = 0.02
"""Of the time, which matters for thousands of tables."""


@dataclass
class _Relation:
    fields: list[Field]
    checked: Definition | None = None
    """The definition that its fields have been found to fit."""
    is_new: bool = True


@dataclass(frozen=True)
class _Finding:
    earlier: Definition
    outcome: Redefinition | str
    """Or what became of the table."""


class Relations:
    def __init__(self, definer: Definer, slot: Slot, watch: Watch, pin: Callable[[], int]) -> None:
        """`pin` waits until queries see all that has been read, and returns the log's end."""
        self._definer = definer
        self._slot = slot
        self._watch = watch
        self._pin = pin
        self._relations: dict[bytes, _Relation] = {}
        self._table_ids: dict[bytes, str] = {}
        self._findings: list[_Finding] = []
        self._found_at_lsn = 0
        self._look_at = 0.0

    def describe(self, body: bytes) -> None:
        try:
            oid, (schema, name, rest) = body[:4], body[4:].split(b"\0", 2)
            self._relations[oid] = _Relation(_fields(rest))
            self._table_ids[oid] = f"{self._slot.database}.{schema.decode()}.{name.decode()}"
        except (ValueError, struct.error):
            raise malformed("a table's description") from None

    def _definition(self, oid: bytes) -> Definition | None:
        definition = self._watch.definition(self._table_ids[oid])
        return definition if definition and oid_of(definition) == int.from_bytes(oid) else None

    def followed(self, oid: bytes) -> str | None:
        return self._table_ids[oid] if self._definition(oid) else None

    def before_rows(self, oid: bytes, transaction: Transaction, point: Callable[[], Point]) -> Altered | None:
        if oid not in self._relations:
            raise malformed("a change to an undescribed table")
        relation, earlier = self._relations[oid], self._definition(oid)
        if earlier is None:
            is_new, relation.is_new = relation.is_new, False
            return self._under_another_name(oid, point) if is_new else None
        if relation.checked is earlier:
            return None
        table_id = earlier.table.id
        if transaction.commit_lsn < earlier.notes["read_at"]:
            if list(map(list, relation.fields)) != earlier.notes["fields"]:
                raise JobError(
                    "its columns were changed after the slot's position, and before this job began",
                    at=f"table {table_id}",
                    fix=f"take it from the present: qanat resume ID --snapshot {table_id}",
                )
            return None
        self._pin()
        found = self._definer.as_in_message(earlier, relation.fields)
        relation.checked = earlier
        if found and (found.definition.columns, found.definition.notes) == (earlier.columns, earlier.notes):
            return None
        return _altered(point(), [_Finding(earlier, found or "nothing tells which of its columns were dropped")])

    def _under_another_name(self, oid: bytes, point: Callable[[], Point]) -> Altered | None:
        """It may have its own name back by the time that the catalog is looked at."""
        number, name = int.from_bytes(oid), self._table_ids[oid]
        for each in self._watch.definitions():
            if oid_of(each) == number and each.table.id != name and self._watch.definition(each.table.id):
                return _altered(point(), [_Finding(each, f"it was renamed to {name}")])
        return None

    def truncation(self, oids: Sequence[bytes], point: Point) -> Altered | None:
        emptied = tuple(filter(None, map(self.followed, oids)))
        renamed = filter(None, (self._under_another_name(oid, lambda: point) for oid in oids))
        gone = {table_id: cause for altered in renamed for table_id, cause in altered.gone.items()}
        return Altered(point, emptied=emptied, gone=gone) if emptied or gone else None

    def look_at_the_catalog(self) -> None:
        """What is found there holds once the log has been read up to this moment."""
        began_at = time.monotonic()
        if began_at < self._look_at or self._findings:
            return
        definitions = self._watch.definitions()
        states, published = self._definer.states(list(map(oid_of, definitions))), self._slot.published_oids()
        for earlier in definitions:
            was, state = State(*earlier.notes["state"]), states.get(oid_of(earlier))
            if state is None or (state.schema, state.name) != (was.schema, was.name):
                self._findings.append(_Finding(earlier, "it was renamed" if state else "it was dropped"))
            elif state.oid not in published or state.membership != was.membership:
                self._findings.append(_Finding(earlier, "it was taken out of the publication"))
            elif state != was:
                self._findings.append(_Finding(earlier, self._definer.as_in_catalog(earlier)))
        if self._findings:
            self._found_at_lsn = self._pin()
        now = time.monotonic()
        self._look_at = now + max(_LOOK_SECONDS, min(now - began_at, 1) / _LOOKING_SHARE)

    def from_the_catalog(self, lsn: int, point: Point) -> Altered | None:
        if not self._findings or lsn < self._found_at_lsn:
            return None
        # A table that a message has redefined since is looked at again.
        current = {id(each) for each in self._watch.definitions()}
        findings, self._findings = [each for each in self._findings if id(each.earlier) in current], []
        return _altered(point, findings) if findings else None


def _fields(encoded: bytes) -> list[Field]:
    """After the replica identity comes a count, and then for each column its flags, name, type and modifier."""
    fields, at = [], 3
    for _ in range(int.from_bytes(encoded[1:3])):
        end = encoded.index(0, at + 1)
        type_oid, modifier = struct.unpack_from("!Ii", encoded, end + 1)
        fields.append((encoded[at + 1 : end].decode(), type_oid, modifier))
        at = end + 9
    if at != len(encoded):
        raise ValueError
    return fields


def _altered(point: Point, findings: list[_Finding]) -> Altered:
    found = [each.outcome for each in findings if isinstance(each.outcome, Redefinition)]
    return Altered(
        point,
        redefined=tuple(each.definition for each in found),
        stale=tuple(each.definition.table.id for each in found if each.is_stale),
        gone={each.earlier.table.id: each.outcome for each in findings if isinstance(each.outcome, str)},
    )
