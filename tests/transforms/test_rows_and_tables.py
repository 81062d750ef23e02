"""FilterRowKind, RowKindExtractor, Metadata, TableRename, TableFilter and TableMerge."""

from dataclasses import replace

import pytest

from qanat.data.table import Key, KeyKind, TablePath
from tests.support.direct import rows_of
from tests.transforms.helpers import (
    apply,
    batch_of,
    bind,
    failure,
    kinds_of,
    output,
    refusal,
    run,
    table_of,
)

ORDERS = table_of(key=["id"], id="int")
KINDS = ["INSERT", "UPDATE_BEFORE", "UPDATE_AFTER", "DELETE"]
CHANGES = batch_of(ORDERS, [0], [1], [2], [3], kinds=KINDS)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("include_kinds = [DELETE, insert]", [0, 3]),
        ("exclude_kinds = [UPDATE_BEFORE]", [0, 2, 3]),
        ("exclude_kinds = [INSERT], include_kinds = []", [1, 2, 3]),
    ],
)
def test_rows_are_kept_by_their_kind(options, kept):
    block = f"FilterRowKind {{ {options} }}"

    results = apply(block, CHANGES)

    assert rows_of(results) == [(n,) for n in kept]
    assert kinds_of(results) == [KINDS[n] for n in kept]
    assert run(block, ORDERS, [7]) == ([(7,)] if 0 in kept else [])


@pytest.mark.parametrize(
    ("options", "name", "texts"),
    [("", "row_kind", ["+I", "-U", "+U", "-D"]), ("custom_field_name = op, transform_type = FULL", "op", KINDS)],
)
def test_an_extracted_kind_becomes_a_column_and_every_row_an_insert(options, name, texts):
    block = f"RowKindExtractor {{ {options} }}"

    [result] = apply(block, CHANGES)

    assert result.rows[name].to_pylist() == texts
    assert result.kinds is None
    assert result.table.keys == (Key(KeyKind.INDEX, "pk", ("id",)),)
    assert run(block, ORDERS, [7]) == [(7, texts[0])]


def test_metadata_gives_the_tables_names_and_the_rows_kind_which_it_keeps():
    results = apply("Metadata { metadata_fields { Table = t, RowKind = k, Database = d } }", CHANGES)

    assert rows_of(results)[1] == (1, "orders", "-U", "shop")
    assert kinds_of(results) == KINDS


def test_metadata_that_the_source_lacks_is_null_with_a_warning():
    block = "Metadata { metadata_fields { EventTime = e, Delay = l, Partition = p, Database = d } }"
    table = replace(ORDERS, path=TablePath(None, None, "orders"))

    assert run(block, table, [1]) == [(1, None, None, None, None)]
    assert [str(column.type) for column in output(block, table).columns[1:]] == ["bigint", "bigint", "string", "string"]


@pytest.mark.parametrize(
    "block", ["RowKindExtractor { custom_field_name = id }", "Metadata { metadata_fields { Table = id } }"]
)
def test_these_never_overwrite_a_column(block):
    assert "it already has a column 'id'" in failure(block, ORDERS)


@pytest.mark.parametrize(
    ("block", "path"),
    [
        ("TableRename { convert_case = UPPER, prefix = t_, suffix = _1 }", TablePath("SHOP", "PUBLIC", "t_ORDERS_1")),
        (
            'TableRename { replacements_with_regex = [{ replace_from = "s$", replace_to = "" }] }',
            TablePath("shop", "public", "order"),
        ),
        ("TableMerge { table = all }", TablePath(None, None, "all")),
        ("TableMerge { database = d, schema = s, table = all }", TablePath("d", "s", "all")),
    ],
)
def test_a_table_gets_its_new_path_and_nothing_else(block, path):
    [result] = apply(block, CHANGES)

    assert result.table == replace(ORDERS, path=path)
    assert (result.rows, result.kinds) == (CHANGES.rows, CHANGES.kinds)


def test_a_table_must_keep_some_name():
    block = 'TableRename { replacements_with_regex = [{ replace_from = ".+", replace_to = "" }] }'

    assert "would have no name" in failure(block, ORDERS)


@pytest.mark.parametrize(
    ("patterns", "matches"),
    [
        ("", True),
        ('table_pattern = "ord.*"', True),
        ("table_pattern = ord", False),
        ("database_pattern = shop, schema_pattern = public, table_pattern = orders", True),
        ("database_pattern = shop, table_pattern = users", False),
    ],
)
def test_a_table_matches_when_each_pattern_matches_a_whole_name(patterns, matches):
    assert bool(bind(f"TableFilter {{ {patterns} }}", ORDERS).tables) is matches
    assert run(f"TableFilter {{ pattern_mode = EXCLUDE, {patterns} }}", ORDERS, [1]) == ([] if matches else [(1,)])


def test_a_table_without_a_schema_has_an_empty_one_to_match():
    table = replace(ORDERS, path=TablePath("shop", None, "orders"))

    assert bind('TableFilter { schema_pattern = ".*" }', table).tables == (table,)
    assert bind("TableFilter { schema_pattern = public }", table).tables == ()


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("FilterRowKind {}", "exactly one of include_kinds and exclude_kinds"),
        ("FilterRowKind { include_kinds = [UPDATE] }", "one of INSERT, UPDATE_BEFORE"),
        ("Metadata { metadata_fields { table = t } }", "did you mean 'Table'?"),
        ("Metadata { metadata_fields { Table = t, Database = t } }", "named twice"),
        ('TableFilter { table_pattern = "*" }', "not a regular expression"),
        ("TableMerge { database = d }", "needs the option 'table'"),
    ],
)
def test_options_that_cannot_work_are_refused_in_the_plan(block, words):
    assert words in refusal(block)
