"""The log gives every value as the Jdbc source reads it."""

from contextlib import closing

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from qanat.connectors.contract import Pace
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from tests.connectors.cdc.rig import source_options
from tests.connectors.jdbc.postgres.test_types import AS_TEXT, BEYOND_ARROW, OWN_TYPES, PLAIN, fill_wide
from tests.support import direct


def comparable(batch):
    """NaN equals no NaN, and -0 equals 0."""
    return {
        name: (values.type, repr(values.to_pylist()))
        for name, values in zip(batch.table.names, batch.rows.columns, strict=True)
    }


@pytest.mark.parametrize("types", [PLAIN, BEYOND_ARROW, AS_TEXT], ids=["plain", "beyond Arrow", "as text"])
def test_inserts_updates_and_deletes_have_the_values_of_the_jdbc_source(postgres, types):
    postgres.execute(OWN_TYPES)
    for setting in ("DateStyle = 'German'", "bytea_output = escape", "extra_float_digits = 0"):
        postgres.execute(f"ALTER DATABASE {postgres.name} SET {setting}")
    fill_wide(postgres, types)
    postgres.execute("CREATE TABLE t (LIKE given INCLUDING ALL); ALTER TABLE t REPLICA IDENTITY FULL")
    source = direct.source_of(source_options(postgres, "t", startup__mode="latest", stop__mode="latest"))
    tables = source.describe(direct.fence())
    [share] = source.divide(tables, Pace(1), direct.fence())
    postgres.execute("INSERT INTO t SELECT * FROM given ORDER BY id; UPDATE t SET id = id; DELETE FROM t")
    with closing(source.open(tables, share.work, None, direct.fence())) as reader:
        [changes] = [event for event in reader if isinstance(event, Batch)]

    [jdbc_table], [expected] = direct.read(postgres.options(table_path=postgres.table_path("given")))
    assert tables[0].columns == jdbc_table.columns
    for kind in RowKind:
        of_kind = changes.filter(pa.array([each == kind for each in changes.kinds.to_pylist()]))
        assert comparable(of_kind.take(pc.sort_indices(of_kind.rows["id"]))) == comparable(expected), kind
