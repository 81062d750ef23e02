"""Redis, on Valkey with its own settings: orders as JSON strings and as hashes, one key for each."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.connectors.trial import SCHEMA, Trial, count_parquet, parquet, write_orders
from benchmarks.orders import FIELDS
from tests.support.valkey_server import ValkeyServer

ROWS = 600_000
_DATA_TYPES = ("string", "hash")
_WRITTEN = 0
"""The number of the sinks' database. Each source has one of those that follow."""


@contextmanager
def trials(rows: int, folder: Path) -> Iterator[list[Trial]]:
    file = write_orders(folder / "orders.parquet", rows)
    with ValkeyServer(durable=True) as server, closing(server.connect(str(_WRITTEN))) as target:
        login = {"host": server.host, "port": server.port, "password": server.password}
        found = []
        for database, data_type in enumerate(_DATA_TYPES, _WRITTEN + 1):
            write_plainly(login | {"db": database}, data_type, str(file))
            found.append(_source_trial(server, login | {"db": database}, data_type, folder / "read"))
            found.append(
                Trial(
                    name=f"Redis sink, {data_type}",
                    source=parquet(file),
                    sink=server.connection()
                    | {"data_type": data_type, "key": "order:${id}", "support_custom_key": True},
                    plain_loop=write_plainly,
                    arguments={"login": login, "data_type": data_type, "file": file},
                    empty_target=target.flushdb,
                    count_target=target.dbsize,
                )
            )
        yield found


def _source_trial(server: ValkeyServer, login: dict[str, Any], data_type: str, target: Path) -> Trial:
    def empty_target() -> None:
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()

    reading = {"db_num": login["db"], "data_type": data_type, "keys": "order:*", "schema": {"fields": FIELDS}}
    schema = SCHEMA.serialize().to_pybytes().hex()
    return Trial(
        name=f"Redis source, {data_type}",
        source=server.connection() | reading,
        sink=parquet(target),
        plain_loop=read_plainly,
        arguments={"login": login, "data_type": data_type, "schema": schema, "file": target / "orders.parquet"},
        empty_target=empty_target,
        count_target=lambda: count_parquet(target),
    )


def write_plainly(login: dict[str, Any], data_type: str, file: str) -> None:
    import json

    import pyarrow.parquet as pq
    import redis

    client, encode = redis.Redis(**login), json.JSONEncoder(default=str, separators=(",", ":")).encode
    for batch in pq.ParquetFile(file).iter_batches(5000):
        if data_type == "string":
            client.mset({f"order:{row['id']}": encode(row) for row in batch.to_pylist()})
            continue
        pipeline = client.pipeline(transaction=False)
        for row in batch.to_pylist():
            fields = {name: str(value) for name, value in row.items() if value is not None}
            pipeline.hset(f"order:{row['id']}", mapping=fields | {"paid": fields["paid"].lower()})
        pipeline.execute()


def read_plainly(login: dict[str, Any], data_type: str, schema: str, file: str) -> None:
    import json

    import pyarrow as pa
    import pyarrow.parquet as pq
    import redis

    client, cursor = redis.Redis(**login, decode_responses=True), None
    columns = pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(schema)))
    with pq.ParquetWriter(file, columns) as writer:
        while cursor != 0:
            cursor, keys = client.scan(cursor or 0, "order:*", 5000)
            if not keys:
                continue
            if data_type == "string":
                rows = list(map(json.loads, client.mget(keys)))
            else:
                pipeline = client.pipeline(transaction=False)
                for key in keys:
                    pipeline.hgetall(key)
                rows = pipeline.execute()
            writer.write_table(
                pa.table({name: [row.get(name) for row in rows] for name in columns.names}).cast(columns)
            )
