"""Nothing that a job reads or writes is destroyed by one of its own sinks."""

import pytest

from tests.connectors.file.sink.helpers import everything_in

FAKE = "FakeSource { plugin_output = %s, schema { fields { id = int } } }"
RECURRING = "file_name_expression = x, is_enable_transaction = false"


def check(qanat, sinks, sources=(FAKE % "a", FAKE % "b")):
    blocks = "\n".join(f"LocalFile {{ plugin_input = {sink} }}" for sink in sinks)
    (qanat.folder / "job.conf").write_text("source {\n" + "\n".join(sources) + f"\n}}\nsink {{\n{blocks}\n}}")
    return qanat("check", "job.conf")


@pytest.mark.parametrize(
    ("sinks", "message"),
    [
        ([f"a, path = out, {RECURRING}", f'b, path = "./out/", {RECURRING}'], "the same names"),
        ([f'[a, b], path = "${{table_name}}", {RECURRING}', f'b, path = "${{table_name}}", {RECURRING}'], "same names"),
        (["a, path = out, data_save_mode = DROP_DATA", "b, path = out/b"], "delete the files of"),
        (["[a, b], path = out, data_save_mode = REPLACE_DATA", "b, path = out"], "delete the files of"),
        (["a, path = out", "b, path = out, schema_save_mode = RECREATE_SCHEMA"], "delete the files of"),
    ],
)
def test_sinks_that_would_destroy_each_others_files_are_refused(qanat, sinks, message):
    result = check(qanat, sinks)

    assert result.code == 2
    assert message in result.err


@pytest.mark.parametrize(
    "sinks",
    [
        ["a, path = out", "b, path = out"],
        [f"a, path = out, {RECURRING}", f"b, path = out, {RECURRING}, file_format_type = json"],
        ["a, path = out, data_save_mode = DROP_DATA", "b, path = output, data_save_mode = DROP_DATA"],
        ["[a, b], path = out, data_save_mode = DROP_DATA", "b, path = out, data_save_mode = DROP_DATA"],
    ],
)
def test_sinks_that_keep_apart_may_share_a_folder(qanat, sinks):
    result = check(qanat, sinks)

    assert result.code == 0, result
    assert " at job.conf" not in result.err


def test_sinks_that_only_their_tables_keep_apart_earn_a_warning(qanat):
    result = check(qanat, [f'{name}, path = "${{table_name}}", {RECURRING}' for name in "ab"])

    assert result.code == 0
    assert "the same names" in result.err


def test_no_save_mode_destroys_what_another_pipeline_reads(qanat):
    sources = (FAKE % "a", "LocalFile { plugin_output = b, path = in/today, file_format_type = text }")

    result = check(qanat, ["a, path = in, data_save_mode = DROP_DATA", "b, path = out"], sources)

    assert result.code == 2
    assert "destroy the files that are to be read" in result.err


@pytest.mark.parametrize("option", ["partition_by", "sink_columns"])
def test_a_plain_check_finds_a_column_that_is_not_declared(qanat, option):
    result = check(qanat, [f"a, path = out, {option} = [nope]"], [FAKE % "a"])

    assert result.code == 2
    assert f"{option} names 'nope'" in result.err
    assert "out" not in everything_in(qanat.folder)


def test_a_warning_about_one_plugin_does_not_hide_a_refusal_about_another(qanat):
    sinks = ["a, path = out, data_save_mode = DROP_DATA", 'b, path = "out/${table_name}"', "b, path = out/b"]

    result = check(qanat, sinks)

    assert result.code == 2
    assert "delete the files of" in result.err
