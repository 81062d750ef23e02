"""Sends each batch at once, and checks every reply."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.contract import Fence, FlushingWriter, Reject
from qanat.connectors.redis.client.errors import is_of_wrong_type
from qanat.connectors.redis.client.node import Node, Reply
from qanat.connectors.redis.client.packing import Requests, command
from qanat.connectors.redis.client.servers import Servers
from qanat.connectors.redis.common_options import KeyType
from qanat.connectors.redis.names import shown
from qanat.connectors.redis.sink.commands import requests_for
from qanat.connectors.redis.sink.encoding import Encoder
from qanat.connectors.redis.sink.fencing import take_over
from qanat.connectors.redis.sink.keeping import Keeping
from qanat.connectors.redis.sink.options import RedisSinkOptions
from qanat.connectors.sifting import between_changes, placed, reject_of, sift
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.data.places import place_of_change
from qanat.model.errors import BadRow, TransientError, concerning


class KeyWriter(FlushingWriter):
    def __init__(self, options: RedisSinkOptions, fence: Fence) -> None:
        self._options = options
        self._fence = fence
        self._take_reject: Callable[[Reject], None] | None = None
        self._encoders: dict[str, Encoder] = {}
        self._has_unflushed_rows = False
        self._connect()

    def set_rows_aside(self, take: Callable[[Reject], None]) -> None:
        self._take_reject = take

    def write(self, batch: Batch) -> None:
        # Servers close idle connections. With nothing written since the checkpoint, a new one can hide no loss.
        if not self._has_unflushed_rows and any(node.has_hung_up() for node in self._servers.nodes):
            self.close()
            self._connect()
        self._has_unflushed_rows = True
        start = 0
        while start < len(batch):
            part = _whole_changes(batch, start, self._options.batch_size)
            for culprit in filter(None, sift(part, self._write_all_or_none, BadRow, between_changes)):
                self._refuse(culprit.record, culprit.error)
            start += len(part)

    def flush(self) -> None:
        for node, keeping in self._keeping.items() if self._has_unflushed_rows else ():
            keeping.secure(node)
        self._has_unflushed_rows = False

    def close(self) -> None:
        self._servers.close()

    def _connect(self) -> None:
        self._servers = Servers(self._options)
        try:
            self._keeping = {node: Keeping.of(node) for node in self._servers.nodes}
            for node in self._servers.nodes:
                take_over(node, self._fence)
            self._fence.confirm()
        except BaseException:
            self.close()
            raise

    def _write_all_or_none(self, batch: Batch) -> None:
        options, table = self._options, batch.table
        with concerning(table.id):
            if table.id not in self._encoders:
                most_bytes = min(keeping.most_bytes for keeping in self._keeping.values())
                self._encoders[table.id] = Encoder(options, table, most_bytes)
            writes = self._encoders[table.id].encode(batch)
        if options.data_type is not KeyType.STRING:
            self._require_type(pc.unique(writes.keys))
        requests = requests_for(writes, options.data_type, options.expire, is_cluster=self._servers.is_cluster)
        for node, reply in self._servers.exchange(requests):
            if type(reply) not in (int, bytes):
                _check(node, reply)

    def _require_type(self, keys: pa.Array) -> None:
        """Asked first, since a transaction goes on after WRONGTYPE: it would make somebody else's key expire."""
        wanted = self._options.data_type
        fitting = (b"none", wanted.encode())
        replies = enumerate(self._servers.exchange(Requests(keys, command("TYPE", keys))))
        if misfits := [(index, node.checked(reply)) for index, (node, reply) in replies if reply not in fitting]:
            index, found = misfits[0]
            cause = f"the key {shown(keys[index].as_py())} holds a {found.decode()}, and not a {wanted}"
            raise BadRow(cause, fix="delete that key, or change key or data_type")

    def _refuse(self, change: Batch, error: BadRow) -> None:
        if self._take_reject is None:
            raise placed(error, change.table.id, place_of_change(change))
        self._take_reject(reject_of(change, error))


def _whole_changes(batch: Batch, start: int, count: int) -> Batch:
    """One row more, if the two halves of an update would be parted."""
    end = start + count
    is_parted = batch.kinds is not None and end < len(batch) and batch.kinds[end - 1].as_py() == RowKind.UPDATE_BEFORE
    return batch.slice(start, count + is_parted)


def _check(node: Node, reply: Reply) -> None:
    for each in reply if isinstance(reply, list) else [reply]:
        if is_of_wrong_type(each):  # The next attempt finds which.
            raise TransientError("another client gave a key another type meanwhile", at=f"Redis at {node.address}")
        node.checked(each)
