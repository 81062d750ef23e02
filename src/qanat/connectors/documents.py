"""JSON documents as rows, for sources whose servers hand them over one by one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.contract import Reject
from qanat.connectors.formats.bad_records import NULL_REFUSED
from qanat.connectors.formats.json.careful import read_decoded
from qanat.connectors.formats.json.decoding import EXACT, TOO_DEEP, is_too_deep
from qanat.connectors.formats.json.quick import QuickReader
from qanat.connectors.formats.json.scanning import BadJson
from qanat.connectors.formats.json.writing import objects_of
from qanat.connectors.sifting import Culprit, in_halves, reject_or_raise, sift
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import BadRow
from qanat.model.json import Json


class Documents:
    """Reads by SeaTunnel's rules for JSON. A document that is an array holds several rows."""

    def __init__(self, table: Table, *, sets_rows_aside: bool) -> None:
        self._table = table
        self._sets_rows_aside = sets_rows_aside

    def read(self, documents: Sequence[bytes | str], origin_of: Callable[[int], str]) -> Iterator[Batch | Reject]:
        """In order. `origin_of` says where a person would find the document with an index."""

        def arrays_of(indexes: range) -> list[pa.Array]:
            return self._arrays(documents[indexes.start : indexes.stop])

        for each in sift(range(len(documents)), arrays_of, BadJson, in_halves) if documents else ():
            if isinstance(each, Culprit):
                yield self._reject(each.error, documents[each.record.start], origin_of(each.record.start))
            elif len(each[0]):
                yield Batch.of(self._table, each)

    def _reject(self, bad: BadJson, document: bytes | str, origin: str) -> Reject:
        error = BadRow(bad.cause, at=f"column {bad.column}" if bad.column else None, fix=bad.fix)
        return reject_or_raise(error, self._table.id, origin, document, sets_aside=self._sets_rows_aside)

    def _arrays(self, documents: Sequence[bytes | str]) -> list[pa.Array]:
        columns = self._table.columns
        arrays = read_objects(self._quick, _texts(documents))
        if rest := [column for column in columns if column.name not in arrays]:
            arrays |= read_decoded(enumerate(row for each in documents for row in _rows_in(each)), columns, rest)
        for column in columns:
            if not column.nullable and arrays[column.name].null_count:
                raise BadJson(0, NULL_REFUSED, column=column.name)
        return [arrays[column.name] for column in columns]

    @cached_property
    def _quick(self) -> QuickReader:
        return QuickReader(self._table.columns, self._table.columns)


def documents_of(batch: Batch) -> list[str]:
    """Each row as a JSON object, which `Documents` reads back exactly."""
    documents: list[str] = objects_of(batch.table, batch.rows.columns).to_pylist()
    return documents


def read_objects(quick: QuickReader, texts: pa.Array) -> dict[str, pa.Array]:
    """No object can span `}` and then `{`. So if the counts agree, each text was exactly one."""
    texts = pc.utf8_trim(texts, " \t\r\n")
    if pc.and_(pc.starts_with(texts, "{"), pc.ends_with(texts, "}")).false_count:
        return {}
    arrays = quick.read(bytes(text.bytes_of(text.joined(texts, "\n"))))
    return arrays if all(len(values) == len(texts) for values in arrays.values()) else {}


def parse_exactly(written: str) -> Json:
    """With every number as it was written."""
    try:
        document = EXACT.decode(written)
    except RecursionError:
        raise BadJson(0, TOO_DEEP) from None
    except ValueError as error:
        raise BadJson(0, f"it is not JSON ({error}): {written[:60]!r}") from None
    if isinstance(document, dict | list) and is_too_deep(written, document):
        raise BadJson(0, TOO_DEEP)
    return document


def _texts(documents: Sequence[bytes | str]) -> pa.Array:
    try:
        return pa.array(documents, pa.binary()).cast(pa.string())
    except (pa.ArrowInvalid, UnicodeEncodeError):
        raise BadJson(0, "it is not UTF-8 text") from None


def _rows_in(document: bytes | str) -> list[Json]:
    written = document if isinstance(document, str) else document.decode()
    parsed = parse_exactly(written)
    rows = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(row, dict | list) for row in rows):
        raise BadJson(0, f"{written[:60]!r} is no row, since it is neither an object nor a list of them")
    return rows
