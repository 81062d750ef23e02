"""Short reads of the log, to find a place in it or to learn what happened between two."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Altered, Begin, Boundary, Entry, LostLog, Rows, Watch
from qanat.connectors.cdc.mysql.events import FIRST_OFFSET
from qanat.connectors.cdc.mysql.points import BinlogPoint, Position, file_number, position_of
from qanat.connectors.cdc.mysql.stream import BinlogStream
from qanat.model.errors import JobError, TransientError

MOST_DOUBTFUL_BYTES = 32 << 20
Open: TypeAlias = Callable[[BinlogPoint, Watch], BinlogStream]


@dataclass(frozen=True)
class Only:
    """A watch of one table, or of none."""

    table: Definition | None = None

    def definition(self, table_id: str) -> Definition | None:
        return self.table if self.table and self.table.table.id == table_id else None

    def definitions(self) -> Sequence[Definition]:
        return [self.table] if self.table else []


@dataclass(frozen=True)
class Scanner:
    open: Open

    def _entries(self, start: BinlogPoint, end: Position, watch: Watch) -> Generator[Entry]:
        """As far as the first boundary at or after `end`."""
        with closing(self.open(start, watch)) as stream:
            for entry in stream:
                if isinstance(entry, Boundary) and entry.point["server"] != start["server"]:
                    raise TransientError(
                        "two connections to the URL have reached different servers",
                        fix="name one server, or a proxy that sends every connection to the same",
                    )
                yield entry
                if isinstance(entry, Boundary) and position_of(entry.point) >= end:
                    return

    def settled(self, low: BinlogPoint, high: BinlogPoint) -> BinlogPoint:
        """`high` with its file's time and exact GTIDs, given that its own are those of some moment since `low`."""
        [*_, last] = self._boundaries(low | {"gtids": high["gtids"]}, position_of(high))
        return last

    def _boundaries(self, start: BinlogPoint, end: Position) -> Iterator[BinlogPoint]:
        return (entry.point for entry in self._entries(start, end, Only()) if isinstance(entry, Boundary))

    def window(
        self, low: BinlogPoint, high: BinlogPoint, definition: Definition
    ) -> tuple[BinlogPoint, list[Rows]] | None:
        """As `settled`, with a table's changes. None if it was altered, or they are too many to hold."""
        point, changes, size = high, [], 0
        with closing(self._entries(low | {"gtids": high["gtids"]}, position_of(high), Only(definition))) as entries:
            for entry in entries:
                match entry:
                    case Boundary():
                        point = entry.point
                    case Rows() if (size := size + entry.size) <= MOST_DOUBTFUL_BYTES:
                        changes.append(entry)
                    case Rows():
                        return None
                    case Altered() if entry.redefined or entry.stale or entry.emptied or entry.gone:
                        return None
        return point, changes

    def first(self, head: BinlogPoint, file: str, is_far_enough: Callable[[Begin], bool]) -> BinlogPoint:
        """Before the first such transaction from the start of this file on, or else the head."""
        point = _start_of(file, head)
        with closing(self._entries(point, position_of(head), Only())) as entries:
            for entry in entries:
                if isinstance(entry, Boundary):
                    point = entry.point
                elif isinstance(entry, Begin) and is_far_enough(entry):
                    break
        return point

    def at_time(self, head: BinlogPoint, files: list[str], seconds: float) -> BinlogPoint:
        """Times that the log has only to the second count as the end of that second, so that nothing is missed."""
        for file in reversed(files):
            [created] = [point["created"] or 0 for point in self._boundaries(_start_of(file, head), (0, 0))]
            if created + 1 <= seconds:
                break
        else:
            if created > seconds and file_number(file) > 1:
                raise LostLog(f"the server's oldest binary log, {file}, was begun after that time")
        return self.first(head, file, lambda begin: begin.time >= (seconds if begin.time % 1 else int(seconds)))

    def at_offset(self, head: BinlogPoint, file: str, offset: int) -> BinlogPoint:
        """Debezium's offsets may lie just after the event that opens a transaction."""
        wanted, point = (file_number(file), offset), _start_of(file, head)
        with closing(self._entries(point, position_of(head), Only())) as entries:
            for entry in entries:
                if isinstance(entry, Begin) and (position_of(point) >= wanted or entry.transaction.position == wanted):
                    return point
                if not isinstance(entry, Boundary):
                    continue
                is_past = position_of(entry.point) > wanted > position_of(point)
                if is_past and entry.point["file"] == file:
                    raise JobError(
                        f"{file}:{offset} is not between two transactions",
                        fix=f"use offset {point['offset']} or {entry.point['offset']}",
                    )
                point = entry.point
        return point


def _start_of(file: str, head: BinlogPoint) -> BinlogPoint:
    return BinlogPoint(server=head["server"], file=file, offset=FIRST_OFFSET, created=None, gtids=None)
