"""A row as one text that ends by itself, such as a message or a key's value. Nothing in it is quoted or escaped."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats import Format
from qanat.connectors.formats.cells.kernels import null_where
from qanat.connectors.formats.delimited.fields import Fields
from qanat.connectors.formats.delimited.nesting import check_depth, element_of, parse_field
from qanat.connectors.formats.options import Reading, Writing
from qanat.data.table import Column
from qanat.data.text import joined
from qanat.data.types import Kind
from qanat.model.errors import JobError


class BadField(Exception):
    """The caller says in which message or key."""

    def __init__(self, column: str, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.column = column
        self.cause = cause
        self.fix = fix


class MessageReader:
    """As in SeaTunnel, missing fields at the end are null and extra ones are ignored."""

    def __init__(self, columns: Sequence[Column], delimiter: str, *, inner_rows_may_be_ragged: bool) -> None:
        _check_depths(columns)
        self._columns = columns
        self._delimiter = delimiter
        self._reading = Reading.model_construct(allow_ragged_rows=inner_rows_may_be_ragged)

    def read(self, messages: pa.Array) -> list[pa.Array]:
        fields, arrays = pc.split_pattern(messages, self._delimiter), []
        for place, column in enumerate(self._columns):
            texts = element_of(fields, place)
            with _blaming(column, "correct the value, or the column's type in `schema`"):
                arrays.append(parse_field(null_where(texts, pc.equal(texts, "")), column.type, self._reading))
        return arrays


class MessageWriter:
    def __init__(
        self, columns: Sequence[Column], delimiter: str, on_empty: Callable[[str], None], *, allow_loss: bool = False
    ) -> None:
        """`on_empty` is told, once, the name of each column with an empty value, which would read back as NULL."""
        _check_depths(columns)
        self._columns = columns
        self._delimiter = delimiter
        self._on_empty = on_empty
        self._told: set[str] = set()
        # The delimiter is the only mark that a value may not hold.
        writing = Writing.model_construct(format=Format.TEXT, row_delimiter=delimiter, allow_loss=allow_loss)
        self._fields = [Fields(writing, None, partial(self._tell_of_empty, column.name)) for column in columns]

    @property
    def is_one_value(self) -> bool:
        """A lone column of text or bytes is the message as it is, and the caller says what its NULL becomes."""
        return [column.type.kind for column in self._columns] in ([Kind.STRING], [Kind.BYTES])

    def write(self, arrays: Sequence[pa.Array]) -> pa.Array:
        texts = []
        for column, fields, values in zip(self._columns, self._fields, arrays, strict=True):
            with _blaming(column, "write json, or choose another field_delimiter"):
                texts.append(fields.of(values, column.type))
        return joined(*texts, separator=self._delimiter)

    def _tell_of_empty(self, column: str) -> None:
        if column not in self._told:
            self._told.add(column)
            self._on_empty(column)


def _check_depths(columns: Sequence[Column]) -> None:
    for column in columns:
        check_depth(column.name, column.type)


@contextmanager
def _blaming(column: Column, fix: str) -> Iterator[None]:
    try:
        yield
    except JobError as error:
        raise BadField(column.name, error.cause, fix) from None
