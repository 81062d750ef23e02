"""From what a column of cells holds to values of a type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells import kernels
from qanat.connectors.formats.cells.errors import BadCell, Refused
from qanat.connectors.formats.cells.inference import Inference, parse_inferred
from qanat.connectors.formats.compound import parse_any
from qanat.connectors.formats.excel.serials import moment_texts
from qanat.connectors.formats.excel.sheet import Cell, Row
from qanat.connectors.formats.layout import Layout
from qanat.data.text import first_where, holds_any, render, shown
from qanat.data.types import FLOATS, INTEGERS, TEMPORALS, DataType, Kind

_ISO = Layout()
_PAST_BIGINT = 2.0**63


@dataclass(frozen=True)
class Cells:
    held: pa.Array
    kinds: pa.Array
    """Null for text and for blanks."""
    counts_from_1904: bool

    @staticmethod
    def of(rows: Sequence[Row], place: int, counts_from_1904: bool) -> Cells:
        held = pa.array([row.texts.get(place) for row in rows], pa.string())
        return Cells(held, pa.array([row.kinds.get(place) for row in rows], pa.int8()), counts_from_1904)

    def texts(self, target: Kind = Kind.STRING) -> pa.Array:
        """Each value as the text that names it exactly. Raises `BadCell`."""
        if self.kinds.null_count == len(self.kinds):
            return self.held
        self._refuse_missing_values()
        texts = self.held
        if (is_number := self._are(Cell.NUMBER, Cell.NUMBER)).true_count:
            texts = pc.coalesce(_number_texts(_only(self.held, is_number), target), texts)
        if (is_moment := self._are(Cell.DATE, Cell.DURATION)).true_count:
            days = _doubles(_only(self.held, is_moment))
            texts = pc.coalesce(moment_texts(days, self.kinds, self.counts_from_1904, target), texts)
        return texts

    def values(self, type_: DataType, layout: Layout, *, is_inferred: bool) -> pa.Array:
        texts, is_moment = self.texts(type_.kind), self._are(Cell.DATE, Cell.DURATION)
        if is_inferred:
            parse_inferred(_only(texts, self.kinds.is_null()), type_, layout)
        if type_.kind not in TEMPORALS or not is_moment.true_count:
            return parse_any(texts, type_, layout)
        # The job's patterns describe only what was typed as text.
        typed = parse_any(kernels.null_where(texts, is_moment), type_, layout)
        moments = parse_any(_only(texts, is_moment), type_, _ISO)
        return (
            pc.coalesce(typed, moments) if typed.type == moments.type else pc.coalesce(*map(render, (typed, moments)))
        )

    def _are(self, first: Cell, last: Cell) -> pa.Array:
        return pc.fill_null(
            pc.and_(pc.greater_equal(self.kinds, first.value), pc.less_equal(self.kinds, last.value)), False
        )

    def _refuse_missing_values(self) -> None:
        if (row := first_where(self._are(Cell.ERROR, Cell.UNCALCULATED))) is None:
            return
        if self.kinds[row].as_py() == Cell.ERROR:
            fix = "correct the cell, or leave its column out with read_columns"
            raise BadCell(row, f"the cell holds the error {shown(self.held, row)}", fix)
        raise BadCell(row, "its formula has no stored result", "open the workbook in Excel, and save it")


class ColumnInference:
    """As for CSV, except that cells of numbers are doubles unless all are whole."""

    def __init__(self, layout: Layout) -> None:
        self.has_values = False
        self._texts = Inference(layout)
        self._has_only_numbers = True

    def see(self, cells: Cells) -> None:
        is_filled = pc.not_equal(pc.utf8_trim_whitespace(cells.held), "")
        self.has_values |= bool(is_filled.true_count)
        self._has_only_numbers &= pc.equal(cells.kinds, Cell.NUMBER.value).true_count == is_filled.true_count
        # One bad cell must not fail a job that leaves its column out.
        is_missing = pc.fill_null(pc.greater_equal(cells.kinds, Cell.ERROR.value), False)
        held, kinds = (kernels.null_where(each, is_missing) for each in (cells.held, cells.kinds))
        try:
            self._texts.see(Cells(held, kinds, cells.counts_from_1904).texts())
        except BadCell:
            self._texts.see(held)

    @property
    def type(self) -> DataType:
        type_ = self._texts.type
        is_double = self.has_values and self._has_only_numbers and type_.kind is not Kind.BIGINT
        return DataType(Kind.DOUBLE) if is_double else type_

    @property
    def notes(self) -> list[str]:
        return self._texts.notes


def _only(values: pa.Array, mask: pa.Array) -> pa.Array:
    return kernels.null_where(values, pc.invert(mask))


def _doubles(held: pa.Array) -> pa.Array:
    try:
        return kernels.cast_or_refuse(pc.ascii_trim_whitespace(held), pa.float64(), "it is not a number")
    except Refused as refusal:
        raise BadCell(refusal.row, f"the cell is marked as a number, and holds {shown(held, refusal.row)}") from None


def _number_texts(held: pa.Array, target: Kind) -> pa.Array:
    """The fewest digits that name each double: Excel stores 0.1 as 0.10000000000000001."""
    if not holds_any(held, ".eE \n"):
        return held
    doubles = _doubles(held)
    texts = doubles.cast(pa.string())
    if target in INTEGERS:
        is_whole = pc.and_(pc.equal(pc.floor(doubles), doubles), pc.less(pc.abs(doubles), _PAST_BIGINT))
        texts = pc.coalesce(_only(doubles, is_whole).cast(pa.int64(), safe=False).cast(pa.string()), texts)
    if target not in FLOATS:
        texts = kernels.mended(texts, pc.fill_null(pc.match_substring(texts, "e"), False), lambda t: f"{Decimal(t):f}")
    # Some programs store more digits of a whole number than a double has.
    return pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(held, "-")), held, texts)
