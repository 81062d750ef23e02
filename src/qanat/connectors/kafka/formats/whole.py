"""Rows that are whole messages: the value alone, or with all that Kafka knows of it."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
from confluent_kafka import Message

from qanat.connectors.kafka.formats.contract import BadMessage, Decoded, Decoder, texts_of
from qanat.data.batch import arrow_type

_TIMESTAMP_TYPES = ("NoTimestampType", "CreateTime", "LogAppendTime")
_AS_BYTES = "set format = native, which reads keys and values as bytes"


class ContentDecoder(Decoder):
    def decode(self, messages: Sequence[Message]) -> Decoded:
        return Decoded([texts_of([message.value() for message in messages], _AS_BYTES)])


class ForwardingDecoder(Decoder):
    takes_null_values = True

    def decode(self, messages: Sequence[Message]) -> Decoded:
        parts = (Message.topic, Message.key, Message.value)
        return Decoded([texts_of(list(map(part, messages)), _AS_BYTES) for part in parts])


class NativeDecoder(Decoder):
    takes_null_values = True

    def decode(self, messages: Sequence[Message]) -> Decoded:
        stamps = [message.timestamp() for message in messages]
        try:
            values = {
                "headers": [message.headers() or [] for message in messages],
                "key": [message.key() for message in messages],
                "offset": [message.offset() for message in messages],
                "partition": [message.partition() for message in messages],
                "timestamp": [time_ms if kind else None for kind, time_ms in stamps],
                "timestampType": [_TIMESTAMP_TYPES[kind] for kind, _ in stamps],
                "value": [message.value() for message in messages],
            }
            return Decoded([pa.array(values[column.name], arrow_type(column.type)) for column in self.columns])
        except (pa.ArrowInvalid, UnicodeDecodeError):
            raise BadMessage("a header is not UTF-8 text", column="headers") from None
