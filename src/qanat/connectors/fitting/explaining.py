"""Turns a `Misfit` into the error that names its value, column and row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from qanat.connectors.fitting.fit import Misfit
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.places import with_row
from qanat.data.table import Column
from qanat.model.errors import BadRow


@contextmanager
def explaining(batch: Batch, sources: Sequence[Column], targets: Sequence[Column]) -> Iterator[None]:
    try:
        yield
    except Misfit as misfit:
        source, target = next(pair for pair in zip(sources, targets, strict=True) if pair[1].name == misfit.column)
        allowance = f", or accept the loss with allow_loss = [{misfit.loss}]" if misfit.loss else ""
        raise BadRow(
            f"the value {text.shown(batch.rows[source.name], misfit.row)} {misfit.reason}",
            at=with_row(f"column {target.name} ({target.native or target.type})", batch, misfit.row),
            fix=f"change the column's type, or the value in the source's query{allowance}",
        ) from None
