"""The Elasticsearch source and sink on OpenSearch, against loops over `scroll` and `bulk`."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.connectors.trial import Trial, count_parquet, parquet, write_orders
from benchmarks.orders import FIELDS
from tests.support.opensearch_server import OpenSearchServer

ROWS = 1_000_000
_TYPES = {"bigint": "long", "int": "long", "decimal(12,2)": "double", "string": "keyword", "timestamp": "date"}
_INDEX = {
    "settings": {"number_of_replicas": 0},
    "mappings": {"properties": {name: {"type": _TYPES.get(type_, type_)} for name, type_ in FIELDS.items()}},
}


@contextmanager
def trials(rows: int, folder: Path) -> Iterator[list[Trial]]:
    orders, target = write_orders(folder / "orders.parquet", rows), folder / "target"
    with OpenSearchServer(durable=True) as server, closing(server.connect()) as client:
        block = {"plugin_name": "Elasticsearch", "hosts": [server.url]}

        def make(index: str) -> None:
            client.indices.delete(index=index, ignore_unavailable=True)
            client.indices.create(index=index, body=_INDEX)

        def empty_folder() -> None:
            shutil.rmtree(target, ignore_errors=True)
            target.mkdir()

        make("orders")
        bulk_loop(server.url, "orders", str(orders))
        yield [
            Trial(
                name="Elasticsearch source",
                source=block | {"index": "orders", "schema": {"fields": FIELDS}},
                sink=parquet(target),
                plain_loop=scroll_loop,
                arguments={"url": server.url, "like": orders, "path": target / "orders.parquet"},
                empty_target=empty_folder,
                count_target=lambda: count_parquet(target),
            ),
            Trial(
                name="Elasticsearch sink",
                source=parquet(orders),
                sink=block | {"index": "copy", "primary_keys": ["id"]},
                plain_loop=bulk_loop,
                arguments={"url": server.url, "index": "copy", "path": orders},
                empty_target=lambda: make("copy"),
                count_target=lambda: client.count(index="copy")["count"],
            ),
        ]


def scroll_loop(url: str, like: str, path: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from opensearchpy import OpenSearch

    client, schema = OpenSearch(url, timeout=120), pq.read_schema(like)
    reply = client.search(index="orders", scroll="5m", size=5000, sort="_doc")
    with pq.ParquetWriter(path, schema) as file:
        while hits := reply["hits"]["hits"]:
            file.write_table(pa.Table.from_pylist([hit["_source"] for hit in hits]).select(schema.names).cast(schema))
            reply = client.scroll(body={"scroll_id": reply["_scroll_id"], "scroll": "5m"})
    client.clear_scroll(body={"scroll_id": reply["_scroll_id"]})


def bulk_loop(url: str, index: str, path: str) -> None:
    import pyarrow.parquet as pq
    from opensearchpy import OpenSearch

    client = OpenSearch(url, timeout=120)
    for batch in pq.ParquetFile(path).iter_batches(10_000):
        lines = []
        for row in batch.to_pylist():
            lines += ({"update": {"_id": row["id"]}}, {"doc": row, "doc_as_upsert": True})
        assert not client.bulk(index=index, body=lines, filter_path="errors")["errors"]
    client.indices.refresh(index=index)
