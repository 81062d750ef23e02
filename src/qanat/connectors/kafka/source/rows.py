"""Messages to a table's batch. A message that cannot be read is found by halving, so formats need not say which."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import Message

from qanat.connectors.kafka.formats import decoder_of
from qanat.connectors.kafka.formats.contract import BadMessage, Decoded
from qanat.connectors.kafka.source.table import TopicTable
from qanat.data.batch import Batch
from qanat.data.json_values import Misfit
from qanat.data.table import Table
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

MALFORMED = "malformed"
WITHOUT_VALUE = "without a value"
WITHOUT_ROWS = "without rows"

_MOST_CELLS = 1 << 20
"""Of one batch. Short messages under a wide schema would otherwise fill memory with NULLs."""
_SKIP = "to pass over such messages, set format_error_handle_way = skip"


class TableRows:
    def __init__(self, config: TopicTable, table: Table) -> None:
        self.config = config
        self._table = table
        self._decoder = decoder_of(config, table.columns)
        self._most_messages = max(_MOST_CELLS // len(table.columns), 1)

    def batches(self, messages: Sequence[Message], skipped: Counter[str]) -> Iterator[Batch]:
        if not self._decoder.takes_null_values:
            valued = [message for message in messages if len(message) or message.value() is not None]
            skipped[WITHOUT_VALUE] += len(messages) - len(valued)
            messages = valued
        for start in range(0, len(messages), self._most_messages):
            yield from self._decode(messages[start : start + self._most_messages], skipped)

    def _decode(self, messages: Sequence[Message], skipped: Counter[str]) -> Iterator[Batch]:
        try:
            decoded = self._decoder.decode(messages)
        except BadMessage as error:
            bad = error
        else:
            if decoded.origins is not None:
                skipped[WITHOUT_ROWS] += len(messages) - len(set(decoded.origins))
            if len(decoded.columns[0]):
                yield Batch.of(self._table, decoded.columns, decoded.kinds, _stamps(messages, decoded))
            return
        if half := len(messages) // 2:
            yield from self._decode(messages[:half], skipped)
            yield from self._decode(messages[half:], skipped)
        else:
            self._reject(messages[0], bad)
            skipped[MALFORMED] += 1

    def _reject(self, message: Message, bad: BadMessage) -> None:
        at = f"topic {message.topic()}, partition {message.partition()}, offset {message.offset()}"
        at += f", column {bad.column}" if bad.column else ""
        if self.config.on_bad_message == "fail":
            raise JobError(bad.cause, at=at, fix=f"{bad.fix}; or, {_SKIP}" if bad.fix else _SKIP, code=Misfit.code)
        log.warning("%s: skipped, because %s", at, bad.cause)


def _stamps(messages: Sequence[Message], decoded: Decoded) -> pa.RecordBatch:
    times = pa.array([message.timestamp()[1] for message in messages], pa.int64())
    partitions = pa.array([message.partition() for message in messages], pa.int32()).cast(pa.string())
    stamps = pa.record_batch({"EventTime": pc.if_else(pc.less(times, 0), None, times), "Partition": partitions})
    return stamps if decoded.origins is None else stamps.take(pa.array(decoded.origins, pa.int64()))
