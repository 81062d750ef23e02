"""Fills the columns of JsonPath: by scanning where that is sure, and else by parsing each distinct document once."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.batch import Batch, arrow_type
from qanat.data.json_columns import json_texts
from qanat.data.json_path.documents import BadDocument, parse_document
from qanat.data.json_path.paths import MISSING
from qanat.data.json_values import Misfit, layout_of, read_value, to_array
from qanat.data.places import place_of, place_of_row
from qanat.data.table import Column, Table
from qanat.data.types import INTEGERS, DataType, Kind
from qanat.model.errors import JobError
from qanat.model.json import Json
from qanat.transforms.columns import required_column, with_columns
from qanat.transforms.json_path.options import OnError, Output
from qanat.transforms.json_path.scanning import Found, can_scan, scan
from qanat.transforms.steps import bounded, filled, values_of

log = logging.getLogger(__name__)

_NO_VALUE = "JSONPATH_ERROR_CODE-05"
_HOLD_JSON = (Kind.STRING, Kind.BYTES, Kind.ARRAY, Kind.MAP, Kind.ROW)
_AS_PARSED = {Kind.STRING: str, Kind.BOOLEAN: bool, **dict.fromkeys(INTEGERS, int)}
"""Values of these Python types are already what `read_value` would give."""
_WORTH_SCANNING_BYTES = 256 << 10
"""Arrow compiles its patterns at each call, which takes longer than parsing less than this."""


class Extraction:
    def __init__(self, table: Table, outputs: Sequence[Output], on_error: OnError) -> None:
        self.table = with_columns(table, [output.column for output in outputs])
        self._outputs = outputs
        self._on_error = on_error
        self._has_warned = False
        self._by_source: dict[str, list[Output]] = {}
        for output in outputs:
            source = required_column(table, output.source)
            if layout_of(source.type).kind not in _HOLD_JSON:
                fix = "name a column of type string, bytes, array, map or row"
                raise JobError(f"its type, {source.type}, holds no JSON", at=place_of(table, source.name), fix=fix)
            self._by_source.setdefault(source.name, []).append(output)

    def apply(self, batch: Batch) -> Iterator[Batch]:
        found: dict[str, Found] = {}
        for name, outputs in self._by_source.items():
            source = batch.table.column(name)
            results = _search(_texts(values_of(batch, source), source), source, outputs)
            found.update(zip((output.column.name for output in outputs), results, strict=True))
        result = filled(self.table, batch, {name: each.values for name, each in found.items()})
        return bounded(result.filter(self._rows_kept(batch, found)))

    def _rows_kept(self, batch: Batch, found: dict[str, Found]) -> pa.Array:
        """In a row with several failures, the first column that fails the job or drops the row decides."""
        is_kept = pa.repeat(True, len(batch))
        for output in self._outputs:
            way, has_failed = output.on_error or self._on_error, found[output.column.name].has_failed
            if way == "SKIP" or (row := text.first_where(pc.and_(is_kept, has_failed))) is None:
                continue
            if way == "FAIL":
                raise _failure(batch, row, output)
            if not self._has_warned:
                self._has_warned = True
                error = _failure(batch, row, output)
                log.warning("JsonPath drops rows, of which the first is: %s: %s", error.at, error.cause)
            is_kept = pc.and_not(is_kept, has_failed)
        return is_kept


def _texts(values: pa.Array, source: Column) -> pa.Array:
    if not pa.types.is_nested(values.type):
        return values
    return pc.if_else(values.is_valid(), json_texts(values, source.type), None)


def _search(texts: pa.Array, source: Column, outputs: Sequence[Output]) -> list[Found]:
    if texts.nbytes < _WORTH_SCANNING_BYTES or source.type.kind is Kind.ROW or not can_scan(outputs):
        return _by_parsing(texts, source, outputs)
    try:
        scanned, is_unsure = scan(texts, outputs)
    except pa.ArrowInvalid:
        return _by_parsing(texts, source, outputs)
    if not is_unsure.true_count:
        return scanned
    pairs = list(zip(scanned, _by_parsing(texts.filter(is_unsure), source, outputs), strict=True))
    if any(most.values.type != rest.values.type for most, rest in pairs):  # One value makes its column verbatim.
        return _by_parsing(texts, source, outputs)
    return [
        Found(
            pc.replace_with_mask(most.values, is_unsure, rest.values),
            pc.replace_with_mask(most.has_failed, is_unsure, rest.has_failed),
        )
        for most, rest in pairs
    ]


def _by_parsing(texts: pa.Array, source: Column, outputs: Sequence[Output]) -> list[Found]:
    distinct = texts.dictionary_encode()
    columns: list[list[Json]] = [[] for _ in outputs]
    searches = [(output.path.find, column.append) for output, column in zip(outputs, columns, strict=True)]
    is_row = source.type.kind is Kind.ROW
    for given in distinct.dictionary.to_pylist():
        try:
            document = _document(given, is_row)
        except BadDocument:
            document = MISSING
        for find, append in searches:
            append(MISSING if document is MISSING else find(document, document))
    return [
        Found(found.values.take(distinct.indices), pc.fill_null(found.has_failed.take(distinct.indices), False))
        for found in map(_converted, columns, (output.column.type for output in outputs))
    ]


def _document(given: str | bytes, is_row: bool) -> Json:
    try:
        document = parse_document(given if isinstance(given, str) else given.decode())
    except UnicodeDecodeError:
        raise BadDocument("is not UTF-8 text") from None
    return list(document.values()) if is_row else document


def _converted(values: list[Json], type_: DataType) -> Found:
    has_failed = [value is MISSING for value in values]
    present = [None if value is MISSING else value for value in values]
    if set(map(type, present)) <= {type(None), _AS_PARSED.get(type_.kind)}:
        with suppress(ValueError, OverflowError):  # The slow way finds the value.
            return Found(pa.array(present, arrow_type(type_)), pa.array(has_failed, pa.bool_()))
    for index, value in enumerate(present):
        try:
            present[index] = read_value(value, type_)
        except Misfit:
            present[index], has_failed[index] = None, True
    return Found(to_array(present, type_), pa.array(has_failed, pa.bool_()))


def _failure(batch: Batch, row: int, output: Output) -> JobError:
    """Causes are seldom asked for, so this row's is worked out again."""
    source = batch.table.column(output.source)
    texts = _texts(batch.rows[source.name].slice(row, 1), source)
    cause = f"it has nothing at {output.path_text}"
    try:
        document = _document(texts[0].as_py(), source.type.kind is Kind.ROW)
        if (value := output.path.find(document, document)) is not MISSING:
            read_value(value, output.column.type)
    except BadDocument as error:
        cause = f"it {error}"
    except Misfit as misfit:
        cause = misfit.cause
    return JobError(
        f"{output.column.name} gets no value from {text.shown(texts, 0)}: {cause}",
        at=place_of_row(batch, row, source.name),
        fix="set column_error_handle_way = SKIP to give null, or SKIP_ROW to drop such rows",
        code=_NO_VALUE,
    )
