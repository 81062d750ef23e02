"""MongoDB: a cursor into Parquet, and Parquet into `insert_many`.

The plain loop writes with the same write concern as the sink.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.connectors.trial import Trial, count_parquet, parquet, write_orders
from benchmarks.orders import FIELDS
from tests.support.mongodb_server import MongoServer

ROWS = 500_000


def read_plainly(uri: str, like: str, folder: str) -> None:
    from pathlib import Path

    import pyarrow as pa
    import pyarrow.parquet as pq
    from pymongo import MongoClient

    schema = pq.read_schema(like)
    Path(folder).mkdir()
    with MongoClient(uri) as client, pq.ParquetWriter(f"{folder}/orders.parquet", schema) as file:
        cursor = client.shop.orders.find({}, {"_id": 0}, batch_size=10_000)
        while documents := cursor.to_list(10_000):
            for document in documents:
                document["amount"] = document["amount"].to_decimal()
                document["ordered_on"] = document["ordered_on"].date()
            file.write_batch(pa.RecordBatch.from_pylist(documents, schema))


def write_plainly(uri: str, file: str, collection: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from bson import Decimal128
    from pymongo import MongoClient

    with MongoClient(uri, w="majority", journal=True) as client:
        target = client.shop[collection]
        for batch in pq.ParquetFile(file).iter_batches(10_000):
            days = batch["ordered_on"].cast(pa.timestamp("ms"))
            documents = batch.drop_columns("ordered_on").append_column("ordered_on", days).to_pylist()
            for document in documents:
                document["amount"] = Decimal128(document["amount"])
            target.insert_many(documents, ordered=False)


@contextmanager
def trials(rows: int, folder: Path) -> Iterator[list[Trial]]:
    file, read = write_orders(folder / "orders.parquet", rows), folder / "read"
    with MongoServer(durable=True, tls=False) as server, server.connect() as client:
        uri, copy = server.uri(), client.shop.copy
        place = {"plugin_name": "MongoDB", "uri": uri, "database": "shop"}
        write_plainly(uri, str(file), "orders")

        def writing(name: str, more: dict[str, object]) -> Trial:
            return Trial(
                name=name,
                source=parquet(file),
                sink=place | {"collection": copy.name} | more,
                plain_loop=write_plainly,
                arguments={"uri": uri, "file": file, "collection": copy.name},
                empty_target=copy.drop,
                count_target=lambda: next(copy.aggregate([{"$group": {"_id": "$id"}}, {"$count": "ids"}]))["ids"],
            )

        yield [
            Trial(
                name="MongoDB source",
                source=place | {"collection": "orders", "schema": {"fields": FIELDS}},
                sink=parquet(read),
                plain_loop=read_plainly,
                arguments={"uri": uri, "like": file, "folder": read},
                empty_target=partial(shutil.rmtree, read, ignore_errors=True),
                count_target=partial(count_parquet, read),
            ),
            writing("MongoDB sink", {}),
            writing("MongoDB transactions", {"transaction": True}),
        ]
