import gzip
import io
import json
import tarfile
import zipfile
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from qanat.connectors.contract import Pace
from qanat.data.batch import Batch
from qanat.model.errors import JobError
from tests.support import direct

IDS = {"fields": {"id": "bigint"}}


def lines(ids):
    return "".join(f"{id_}\n" for id_ in ids).encode()


def csv_in(folder, below="", **options):
    return folder.options(below, **{"file_format_type": "csv", "schema": IDS} | options)


def rows_in(options, readers=1):
    return direct.rows_of(direct.read(options, readers)[1])


def ids_in(options, readers=1):
    return [row[0] for row in rows_in(options, readers)]


def ids_of(events):
    return [id_ for event in events if isinstance(event, Batch) for id_ in event.rows["id"].to_pylist()]


def failure_of(options):
    with pytest.raises(JobError) as raised:
        direct.read(options)
    return raised.value


def prepared(options, readers=1, sets_rows_aside=False, **pace):
    """For each share, a function that gives its events after a position, as a later attempt would get them."""
    source_of = partial(direct.source_of, options, sets_rows_aside=sets_rows_aside)
    source = source_of()
    tables = source.describe()

    def reader_of(share):
        stored = type(share)(json.loads(json.dumps(share.work)))
        return lambda after=None: direct.events_of(source_of(), tables, stored, after)

    return [reader_of(share) for share in source.divide(tables, Pace(readers, **pace), direct.fence())]


def parquet_of(table, **options):
    stream = io.BytesIO()
    pq.write_table(pa.table(table), stream, **options)
    return stream.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return stream.getvalue()


def tar_of(members):
    """A member whose content is text is a link to that."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, str):
                entry.type, entry.linkname, data = tarfile.SYMTYPE, data, b""
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return stream.getvalue()


def gzip_of(data):
    return gzip.compress(data, 1, mtime=0)


ARCHIVERS = {"zip": zip_of, "tar": tar_of, "tar_gz": lambda members: gzip_of(tar_of(members))}
