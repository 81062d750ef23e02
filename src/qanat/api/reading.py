"""Reads a source in this process, as Arrow batches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing

import pyarrow as pa
import pyarrow.compute as pc

from qanat.api.arguments import Block, Place, section_of, text_of
from qanat.api.checking import checking_types
from qanat.api.places import surroundings
from qanat.cli.resolving import resolved_here
from qanat.connectors.formats.columnar.arrays import BadValue
from qanat.connectors.formats.columnar.storing import stored
from qanat.connectors.options import SourceSetting
from qanat.data.batch import Batch, arrow_type
from qanat.data.kinds import RowKind
from qanat.model.errors import ConfigError, JobError
from qanat.model.json import Json
from qanat.plan.plugins import source_options
from qanat.runtime.connectors import blaming
from qanat.runtime.reading import events_of
from qanat.service.copying import job, storages
from qanat.service.copying.naming import place_of
from qanat.service.copying.places import Files
from qanat.service.copying.planning import planned
from qanat.service.masked import masking_errors


@checking_types()
def read(source: Place | Block, table: str | None = None, *, query: str | None = None) -> pa.RecordBatchReader:
    """Read one table or query of a database, a file, a table of a folder, or a source's block.

    Rows are fetched as the reader is read. `read_all()` gives them as one Arrow table.
    """
    plan = resolved_here(planned({"source": _source_at(source, table, query), "sink": {"Console": {}}}).plan)
    [plugin] = plan.pipelines[0].sources
    if (options := source_options(plugin)).is_incremental() or options.takes_snapshots():
        raise ConfigError("only a job can keep a cursor or follow a log", fix="use qanat.run, or qanat.copy")
    with masking_errors(plan.secrets), blaming(plugin):
        connector = options.build(SourceSetting(plugin.output_name))
        tables = connector.describe()
    if len(tables) != 1:
        names = ", ".join(each.id for each in tables[:5])
        raise ConfigError(f"this source has {len(tables):,} tables", fix=names and f"choose one, such as {names}")
    schema = pa.schema((column.name, arrow_type(column.type)) for column in tables[0].columns)

    def batches() -> Iterator[pa.RecordBatch]:
        with masking_errors(plan.secrets), closing(events_of(connector, tables, plugin)) as events:
            yield from (_in_schema(event, schema) for event in events if isinstance(event, Batch))

    return pa.RecordBatchReader.from_batches(schema, batches())


def _source_at(source: Place | Block, table: str | None, query: str | None) -> Json:
    if isinstance(source, Mapping):
        if table or query:
            raise ConfigError("table and query are for a URL or a path", fix="set the block's own options")
        return section_of(source)
    place = place_of(text_of(source), "FROM", surroundings())
    if isinstance(place, Files):
        if query:
            raise ConfigError("files take no query", fix="leave it out")
        return job.file_source(place, [*storages.tables_in(place, [table] if table else []).values()])
    if bool(table) == bool(query):
        raise ConfigError("a database is read by either a table or a query", fix="pass one of the two")
    return {"Jdbc": place.options | ({"table_path": table} if table else {"query": query})}


def _in_schema(batch: Batch, schema: pa.Schema) -> pa.RecordBatch:
    """A column that has come as its source's text holds a value that its Arrow type may lack."""
    if batch.kinds is not None and pc.any(pc.not_equal(batch.kinds, RowKind.INSERT.value)).as_py():
        fix = "run a job with RowKindExtractor"
        raise JobError("it has updates or deletes, which plain rows cannot show", at=f"table {batch.table.id}", fix=fix)
    columns = []
    for values, field in zip(batch.rows.columns, schema, strict=True):
        try:
            columns.append(stored(values, field.type, allow_loss=False))
        except BadValue as bad:
            at, fix = f"table {batch.table.id}, column {field.name}", "read it as text, by a query or a schema"
            raise JobError(bad.cause, at=at, fix=fix) from None
    return pa.RecordBatch.from_arrays(columns, schema=schema)
