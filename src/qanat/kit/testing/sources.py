"""What the contract asks of a source."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

import pyarrow as pa

from qanat.connectors.contract import Mark, Pace, Share, Source
from qanat.data.batch import BATCH_BYTES, Batch, arrow_type
from qanat.data.table import Table
from qanat.kit.testing.cases import ROWS, SourceCase
from qanat.kit.testing.driving import events_of, fence, options_of, rows_of, source_of, stored
from qanat.plan.prepared import Prepared

_READERS = 3


class Divided(NamedTuple):
    source: Source
    tables: tuple[Table, ...]
    shares: list[Share]


def divided(case: SourceCase, readers: int = _READERS) -> Divided:
    """A fresh source, with tables and shares that have been through the store as a later attempt gets them."""
    source = source_of(case.options)
    tables = tuple(source.describe())
    shares = source.divide(tables, Pace(readers), fence(plugin="Source[0]"))
    prepared = Prepared({"source": tables}, tuple(("source", share) for share in shares), {})
    kept = Prepared.from_json(stored(prepared.to_json()))
    assert kept.tables["source"] == tables
    return Divided(source_of(case.options), tables, [share for _, share in kept.shares])


class SourceContract:
    """Needs a fixture `case` that gives a `SourceCase`."""

    def test_the_shares_hold_every_row_once_in_batches_of_the_described_types(self, case: SourceCase) -> None:
        source, tables, shares = divided(case)

        batches = [event for share in shares for event in events_of(source, tables, share) if isinstance(event, Batch)]

        assert 1 <= len(shares) <= _READERS
        assert sorted(int(row[0]) for row in rows_of(batches)) == [number for number, _ in ROWS]
        for batch in batches:
            assert batch.table == tables[0]
            assert batch.rows.schema == pa.schema((each.name, arrow_type(each.type)) for each in tables[0].columns)
            assert batch.nbytes <= 2 * BATCH_BYTES

    def test_opening_after_any_mark_gives_exactly_what_followed_it(self, case: SourceCase) -> None:
        source, tables, shares = divided(case)
        for share in shares:
            events = list(events_of(source, tables, share))
            marks = [(place, event) for place, event in enumerate(events) if isinstance(event, Mark)]

            assert isinstance(events[-1], Mark)
            assert (len(marks) > 1) == case.resumes
            for place, mark in marks:
                assert mark.position is not None, "None stands for the start"
                assert rows_of(events_of(source, tables, share, stored(mark.position))) == rows_of(events[place:])

    def test_a_reader_may_be_closed_unread_or_half_read(self, case: SourceCase) -> None:
        source, tables, shares = divided(case)
        source.open(tables, shares[0].work, None, fence()).close()
        own = fence()
        with closing(source.open(tables, shares[0].work, None, own)) as reader:
            first = next(iter(reader))
        source.end_connections(own)

        assert rows_of([next(events_of(source, tables, shares[0]))]) == rows_of([first])

    def test_the_source_describes_each_of_its_options(self, case: SourceCase) -> None:
        fields = type(options_of("source", case.options)).model_fields
        assert [name for name, field in fields.items() if not field.description] == []
