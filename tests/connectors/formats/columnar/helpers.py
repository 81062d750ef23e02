import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from qanat.model.errors import JobError
from tests.support.memory_files import read_files, tuples_of

both_formats = pytest.mark.parametrize("format_", ["parquet", "orc"])


def foreign(format_, columns, **settings):
    """A file as another program writes it."""
    stream = io.BytesIO()
    (pq if format_ == "parquet" else orc).write_table(pa.table(columns), stream, **settings)
    return stream.getvalue()


def rows(format_, *contents, fields=None, **options):
    return tuples_of(read_files(format_, contents, fields, **options)[1])


def values(format_, *contents, **options):
    return [value for (value,) in rows(format_, *contents, **options)]


def failure(call, *arguments, **options):
    with pytest.raises(JobError) as caught:
        call(*arguments, **options)
    return caught.value
