"""Messages to a table's batch. A message that cannot be read is found by halving, so formats need not say which."""

from __future__ import annotations

import base64
import logging
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import Message

from qanat.connectors.contract import Reject
from qanat.connectors.formats.bad_records import NULL_REFUSED
from qanat.connectors.kafka.formats import decoder_of
from qanat.connectors.kafka.formats.contract import BadMessage, Decoded
from qanat.connectors.kafka.options import Format
from qanat.connectors.kafka.source.table import TopicTable
from qanat.connectors.sifting import Culprit, in_halves, sift
from qanat.data.batch import Batch
from qanat.data.json_values import Misfit
from qanat.data.kinds import RowKind
from qanat.data.table import Table
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

MALFORMED = "malformed"
WITHOUT_VALUE = "without a value"
WITHOUT_ROWS = "without rows"

_MOST_CELLS = 1 << 20
"""Of one batch. Short messages under a wide schema would otherwise fill memory with NULLs."""
_SKIP = "to pass over such messages, set format_error_handle_way = skip"
_BINARY_FORMATS = (Format.AVRO, Format.PROTOBUF, Format.NATIVE)
_NEW_ROWS = pa.array([RowKind.INSERT, RowKind.UPDATE_AFTER], pa.int8())


class TableRows:
    def __init__(self, config: TopicTable, table: Table, sets_rows_aside: bool = False) -> None:
        self.id = table.id
        self.config = config
        self._sets_rows_aside = sets_rows_aside
        self._table = table
        self._decoder = decoder_of(config, table.columns)
        self._most_messages = max(_MOST_CELLS // len(table.columns), 1)

    def batches(self, messages: Sequence[Message], skipped: Counter[str]) -> Iterator[Batch | Reject]:
        if not self._decoder.takes_null_values:
            valued = [message for message in messages if len(message) or message.value() is not None]
            skipped[WITHOUT_VALUE] += len(messages) - len(valued)
            messages = valued
        for start in range(0, len(messages), self._most_messages):
            for each in sift(messages[start : start + self._most_messages], self._decode, BadMessage, in_halves):
                if isinstance(each, Culprit):
                    yield from self._pass_over(each.record[0], each.error, skipped)
                else:
                    yield from self._batch(*each, skipped)

    def _decode(self, messages: Sequence[Message]) -> tuple[Sequence[Message], Decoded]:
        decoded = self._decoder.decode(messages)
        if self._sets_rows_aside:
            self._require_values(decoded)
        return messages, decoded

    def _batch(self, messages: Sequence[Message], decoded: Decoded, skipped: Counter[str]) -> Iterator[Batch]:
        if decoded.origins is not None:
            skipped[WITHOUT_ROWS] += len(messages) - len(set(decoded.origins))
        if len(decoded.columns[0]):
            stamps = _stamps(messages, decoded)
            origin = _origin(messages[0], pc.unique(stamps["Partition"]).to_pylist())
            yield Batch.of(self._table, decoded.columns, decoded.kinds, stamps).coming_from(origin)

    def _pass_over(self, message: Message, bad: BadMessage, skipped: Counter[str]) -> Iterator[Reject]:
        if self._sets_rows_aside:  # Even under `skip`: a job that has a place for bad rows drops none unrecorded.
            reason = f"column {bad.column!r}: {bad.cause}" if bad.column else bad.cause
            yield Reject(self.id, reason, _place(message), self._text_of(message))
        else:
            self._fail_or_skip(message, bad)
            skipped[MALFORMED] += 1

    def _require_values(self, decoded: Decoded) -> None:
        """The old row of a change may hold just its key."""
        for column, values in zip(self._table.columns, decoded.columns, strict=True):
            if values.null_count and not column.nullable:
                new = values if decoded.kinds is None else values.filter(pc.is_in(decoded.kinds, _NEW_ROWS))
                if new.null_count:
                    raise BadMessage(NULL_REFUSED, column=column.name)

    def _text_of(self, message: Message) -> str:
        value = message.value() or b""
        if self.config.format in _BINARY_FORMATS:
            return base64.b64encode(value).decode()
        return value.decode(errors="backslashreplace")

    def _fail_or_skip(self, message: Message, bad: BadMessage) -> None:
        at = _place(message) + (f", column {bad.column}" if bad.column else "")
        if self.config.on_bad_message == "fail":
            raise JobError(bad.cause, at=at, fix=f"{bad.fix}; or, {_SKIP}" if bad.fix else _SKIP, code=Misfit.code)
        log.warning("%s: skipped, because %s", at, bad.cause)


def _place(message: Message) -> str:
    return f"{_origin(message, [str(message.partition())])}, offset {message.offset()}"


def _origin(first: Message, partitions: Sequence[str]) -> str:
    """A batch is of one topic. It joins partitions, since each may have only a few new messages."""
    return f"topic {first.topic()}, partition {' or '.join(sorted(partitions, key=int))}"


def _stamps(messages: Sequence[Message], decoded: Decoded) -> pa.RecordBatch:
    times = pa.array([message.timestamp()[1] for message in messages], pa.int64())
    partitions = pa.array([message.partition() for message in messages], pa.int32()).cast(pa.string())
    stamps = pa.record_batch({"EventTime": pc.if_else(pc.less(times, 0), None, times), "Partition": partitions})
    return stamps if decoded.origins is None else stamps.take(pa.array(decoded.origins, pa.int64()))
