"""A batch in the types of its target, or the error that names the value that does not fit."""

from __future__ import annotations

from datetime import UTC
from typing import Any

import pyarrow as pa

from qanat.connectors.fitting import Fit, Rules, fit
from qanat.connectors.fitting.explaining import explaining
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.loader import Loader
from qanat.connectors.jdbc.mapping import TableMapping
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.data.zones import zone_named


def rules_for(dialect: Dialect[Any], session: Session, options: JdbcSinkOptions, table: Table) -> Rules:
    return Rules(
        options.allow_loss,
        reading_zone=zone_named(session.zone or table.zone or "UTC") or UTC,
        instant_zone=session.clock_zone(),
        holds_any_text=dialect.holds_any_text,
        holds_nested=dialect.holds_nested,
    )


def fitted(batch: Batch, mapping: TableMapping, rules: Rules, loader: Loader[Any]) -> pa.RecordBatch:
    columns = []
    with explaining(batch, mapping.sources, mapping.destination.columns):
        for source, target in zip(mapping.sources, mapping.destination.columns, strict=True):
            how = Fit(source, target, rules)
            columns.append(loader.vet(fit(batch.rows[source.name], how), how))
    return pa.RecordBatch.from_arrays(columns, names=mapping.destination.names)
