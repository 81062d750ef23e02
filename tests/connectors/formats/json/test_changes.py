import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.data.kinds import RowKind
from tests.support.memory_files import batch_of, written

INSERT, BEFORE, AFTER, DELETE = RowKind
CHANGES = batch_of([INSERT, BEFORE, AFTER, DELETE], id=("int", [1, 2, 3, 4]))
ONE, TWO, THREE, FOUR = ({"id": number} for number in (1, 2, 3, 4))


def events(format_, batches, **options):
    return [json.loads(line) for line in written(format_, batches, **options).splitlines()]


def canal(type_, row, old=None):
    return {"old": old and [old], "data": [row], "type": type_, "database": "shop", "table": "things", "ts": None}


def maxwell(type_, row, old=None):
    return {"old": old, "data": row, "type": type_.lower(), "database": "shop", "table": "things", "ts": None}


def debezium(type_, row, old=None):
    before, after, op = {"INSERT": (None, row, "c"), "DELETE": (row, None, "d"), "UPDATE": (old, row, "u")}[type_]
    source = {"schema": None, "database": "shop", "table": "things"}
    return {"before": before, "after": after, "op": op, "source": source, "ts_ms": None}


FORMATS = [("canal_json", canal), ("maxwell_json", maxwell), ("debezium_json", debezium)]


@pytest.mark.parametrize(("format_", "event"), FORMATS)
def test_an_update_is_a_delete_and_an_insert(format_, event):
    expected = [event("INSERT", ONE), event("DELETE", TWO), event("INSERT", THREE), event("DELETE", FOUR)]
    assert events(format_, [CHANGES]) == expected


@pytest.mark.parametrize(("format_", "event"), FORMATS)
def test_a_merged_update_is_one_event(format_, event):
    expected = [event("INSERT", ONE), event("UPDATE", THREE, TWO), event("DELETE", FOUR)]
    assert events(format_, [CHANGES], merge_update_event=True) == expected


def test_rows_without_kinds_are_inserts():
    assert events("canal_json", [batch_of(id=("int", [1]))], merge_update_event=True) == [canal("INSERT", ONE)]


@given(st.lists(st.sampled_from(RowKind), min_size=1, max_size=8), st.integers(1, 4))
def test_merging_loses_no_half_of_an_update_wherever_batches_end(kinds, step):
    whole = batch_of(kinds, id=("int", range(len(kinds))))
    batches = [whole.slice(start, step) for start in range(0, len(kinds), step)]
    merged = events("debezium_json", batches, merge_update_event=True)

    halves = [(side, event[side]["id"]) for event in merged for side in ("before", "after") if event[side]]
    assert halves == [("before" if kind in (BEFORE, DELETE) else "after", n) for n, kind in enumerate(kinds)]
    assert merged == events("debezium_json", [whole], merge_update_event=True)
