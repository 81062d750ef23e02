"""Http, in pages and arrays of 1,000 rows over one connection, against a session of `requests`."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.connectors.trial import Trial, count_parquet, orders, parquet, write_orders
from benchmarks.orders import FIELDS
from tests.support.http_server import HttpServer, reply

ROWS = 1_600_000
PAGE_ROWS = 1000


def read_pages(url: str, page_rows: int, schema_file: str, target: str) -> None:
    import itertools
    import pathlib

    import pyarrow as pa
    import pyarrow.parquet as pq
    import requests

    schema = pq.read_schema(schema_file)
    pathlib.Path(target).mkdir()
    with requests.Session() as session, pq.ParquetWriter(f"{target}/orders.parquet", schema) as file:
        for page in itertools.count(1):
            response = session.get(url, params={"page": page}, timeout=60)
            response.raise_for_status()
            if rows := response.json()["data"]:
                file.write_table(pa.Table.from_pylist(rows).cast(schema))
            if len(rows) < page_rows:
                break


def post_arrays(url: str, page_rows: int, source: str) -> None:
    import json

    import pyarrow.parquet as pq
    import requests

    with requests.Session() as session:
        for batch in pq.ParquetFile(source).iter_batches(page_rows):
            body = json.dumps(batch.to_pylist(), default=str)
            session.post(url, body, headers={"Content-Type": "application/json"}, timeout=60).raise_for_status()


def write_pages(folder: Path, rows: int) -> list[Path]:
    """The last is empty. Decimals are text, or the plain loop would have to round them."""
    files = []
    pages = (batch[start:][:PAGE_ROWS] for batch in orders(rows) for start in range(0, len(batch), PAGE_ROWS))
    for page in (*pages, None):
        files.append(folder / f"page-{len(files)}.json")
        files[-1].write_text(json.dumps({"total": rows, "data": page.to_pylist() if page else []}, default=str))
    return files


@contextmanager
def trials(rows: int, folder: Path) -> Iterator[list[Trial]]:
    source, target = write_orders(folder / "orders.parquet", rows), folder / "target"
    with HttpServer() as server:
        pages = server.pages("page", dict(enumerate(map(reply, write_pages(folder, rows)), 1)))
        hook = server.route()
        yield [
            Trial(
                name="Http source",
                source=pages.options(
                    content_field="$.data[*]", pageing={"batch_size": PAGE_ROWS}, schema={"fields": FIELDS}
                ),
                sink=parquet(target),
                plain_loop=read_pages,
                arguments={"url": pages.url, "page_rows": PAGE_ROWS, "schema_file": source, "target": target},
                empty_target=lambda: shutil.rmtree(target, ignore_errors=True),
                count_target=lambda: count_parquet(target),
            ),
            Trial(
                name="Http sink",
                source=parquet(source),
                sink=hook.options(array_mode=True, batch_size=PAGE_ROWS),
                plain_loop=post_arrays,
                arguments={"url": hook.url, "page_rows": PAGE_ROWS, "source": source},
                empty_target=lambda: hook.log.write_bytes(b""),
                count_target=lambda: len({row["id"] for each in hook.requests() for row in json.loads(each.body)}),
            ),
        ]
