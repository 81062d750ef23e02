"""Drives a `MySqlLog` as the source does."""

import json
from contextlib import ExitStack, closing
from dataclasses import replace

import pyarrow as pa

from qanat.connectors.cdc.log import Altered, Boundary, Rows
from qanat.connectors.cdc.mysql.log import MySqlLog
from qanat.data.table import TablePath
from tests.support import direct

SIGNS = ("+", "<", ">", "-")
"""For each `RowKind`."""


class Capture(ExitStack):
    """It is its own `Watch`."""

    def __init__(self, database, *tables, server_id=None, **parameters):
        super().__init__()
        self.database = database
        url = database.url_with(**parameters).replace(database.name, "")  # A test may drop it.
        source = direct.source_of(database.options(query="SELECT 1", url=url))
        self.connect = lambda: source.connect(None, writes=False)
        self.session = self.enter_context(self.connect())
        self.log = MySqlLog(self.session, self.connect, server_id)
        self.tables = {}
        self.point = self.watch(*tables) if tables else None

    def path(self, table):
        return TablePath(self.database.name, None, table)

    def id(self, table):
        return str(self.path(table))

    def watch(self, *tables):
        self.tables |= {self.id(table): self.log.define(self.path(table)) for table in tables}
        self.point = self.log.pin()[1]
        return self.point

    def definition(self, table_id):
        return self.tables.get(table_id)

    def definitions(self):
        return list(self.tables.values())

    def entries(self):
        """From `point` to the present."""
        head = self.log.head()
        with closing(self.log.follow(json.loads(json.dumps(self.point)), self)) as stream:
            for entry in stream:
                if entry is not None:
                    yield entry
                if isinstance(entry, Altered):
                    self.tables |= {d.table.id: replace(d, fills={}) for d in entry.redefined}
                    self.tables = {id_: d for id_, d in self.tables.items() if id_ not in entry.gone}
                if isinstance(entry, Boundary):
                    self.point = entry.point
                    if self.log.has_reached(entry.point, head):
                        return

    def all_in_one(self, table):
        entries = [entry for entry in self.entries() if isinstance(entry, Rows)]
        batch, counts = self.log.decode(self.tables[self.id(table)], entries)
        assert (len(counts), sum(counts)) == (len(entries), len(batch))
        return batch

    def changes(self):
        rows = (entry for entry in self.entries() if isinstance(entry, Rows))
        batches = (self.log.decode(self.tables[entry.table_id], [entry])[0] for entry in rows)
        return [change for batch in batches for change in changes_in(batch)]

    def altered(self, sql=None):
        """Runs a statement, and gives the one `Altered` that follows, if any."""
        if sql:
            self.database.execute(sql)
        found = [entry for entry in self.entries() if isinstance(entry, Altered)]
        assert len(found) <= 1
        return found[0] if found else None


def changes_in(batch):
    rows = zip(*(column.to_pylist() for column in batch.rows.columns), strict=True)
    return [(SIGNS[kind], *row) for kind, row in zip(batch.kinds.to_pylist(), rows, strict=True)]


def exactly(column):
    """Its type and values, in a form in which -0.0 is not 0.0 and the year 0 can be shown."""
    is_shown_as_text = pa.types.is_floating(column.type) or pa.types.is_temporal(column.type)
    is_zoned = getattr(column.type, "tz", None)
    values = column.cast(pa.int64()) if is_zoned else column.cast(pa.string()) if is_shown_as_text else column
    return column.type, values.to_pylist()
