"""Reads one large list, set, sorted set or hash in pages. All but a list are listed and sorted first, as keys are."""

from __future__ import annotations

import logging
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.redis.client.node import Node, Reply
from qanat.connectors.redis.common_options import KeyType
from qanat.connectors.redis.names import shown
from qanat.connectors.redis.source import entries
from qanat.connectors.redis.source.position import Within
from qanat.connectors.redis.source.sorting import Sorter, pieces
from qanat.data.batch import BATCH_BYTES, Batch

log = logging.getLogger(__name__)

Page = tuple[Batch, Within]

_LENGTH = {KeyType.LIST: "LLEN", KeyType.SET: "SCARD", KeyType.ZSET: "ZCARD", KeyType.HASH: "HLEN"}
_SCAN = {KeyType.SET: "SSCAN", KeyType.ZSET: "ZSCAN", KeyType.HASH: "HSCAN"}
_NO_MORE: Reply = (b"0", [])
_SCORE_BYTES = 8
_SIGN = 1 << 63


class LargeKey:
    def __init__(self, node: Node, key: bytes, type_: KeyType, tell: Callable[[str], None]) -> None:
        self._node = node
        self._key = key
        self._type = type_
        self._tell = tell

    def pages(self, size: int, most_rows: int, within: Within) -> Iterator[Page]:
        length = self._ask(_LENGTH[self._type]) or 0
        count = max(1, min(most_rows, length * BATCH_BYTES // max(size, 1), BATCH_BYTES // (len(self._key) + 1)))
        if self._type is KeyType.LIST:
            yield from self._items(range(length) if within.indexes is None else within.indexes, length, count)
        elif self._type is KeyType.ZSET:
            for ranked in _sorted(self._with_scores(count), within.after, count):
                members = pc.binary_replace_slice(ranked, 0, _SCORE_BYTES, b"")
                yield entries.of_values(self._keys(len(ranked)), members), Within(ranked[-1].as_py())
        else:
            for names in _sorted(self._names(count), within.after, count):
                yield self._entries_named(names), Within(names[-1].as_py())

    def _items(self, unread: range, length: int, count: int) -> Iterator[Page]:
        """No further than where it ended at first, since it may grow for ever."""
        first_length = unread.stop
        while unread and (items := self._ask("LRANGE", unread[0], unread[:count][-1])):
            unread = unread[len(items) :]
            yield entries.of_values(self._keys(len(items)), items), Within(indexes=unread)
        if {length, self._ask("LLEN") or 0} != {first_length}:
            log.warning("the list %s changed while it was read, so items may be missing or repeated", shown(self._key))

    def _names(self, count: int) -> Iterator[list[bytes]]:
        cursor, seen = None, 0
        while cursor != b"0":
            cursor, found = self._ask(_SCAN[self._type], cursor or b"0", "COUNT", count) or _NO_MORE
            names = found if self._type is KeyType.SET else found[::2]
            seen += len(names)
            self._tell(f"listing the key {shown(self._key)}: {seen:,} members so far")
            yield names

    def _with_scores(self, count: int) -> Iterator[list[bytes]]:
        """A scan may give a member twice with two scores, so they are asked for once the members are distinct."""
        seen = 0
        for names in _sorted(self._names(count), None, count):
            members = names.to_pylist()
            scores = self._ask("ZMSCORE", *members) or [None] * len(members)
            seen += len(members)
            self._tell(f"ranking the key {shown(self._key)}: {seen:,} members so far")
            yield [_sortable(score) + member for score, member in zip(scores, members, strict=True) if score]

    def _entries_named(self, names: pa.Array) -> Batch:
        if self._type is KeyType.SET:
            return entries.of_values(self._keys(len(names)), names)
        values = self._ask("HMGET", *names.to_pylist()) or [None] * len(names)
        return entries.of_fields(self._keys(len(names)), names, values)

    def _keys(self, count: int) -> pa.Array:
        return pa.repeat(self._key, count)

    def _ask(self, name: str, *arguments: str | bytes | int) -> Reply:
        return self._node.ask_if_of_type(name, self._key, *arguments)


def _sorted(pages: Iterable[list[bytes]], after: bytes | None, count: int) -> Iterator[pa.Array]:
    with closing(Sorter()) as sorter:
        for page in pages:
            sorter.add(page if after is None else [item for item in page if item > after])
        for items in sorter.drain():
            yield from pieces(items, count, BATCH_BYTES)


def _sortable(score: bytes) -> bytes:
    """Bytes that sort as the numbers do. Adding zero turns -0 into the 0 that it equals."""
    (bits,) = struct.unpack(">Q", struct.pack(">d", float(score) + 0.0))
    return struct.pack(">Q", bits ^ (2 * _SIGN - 1 if bits & _SIGN else _SIGN))
