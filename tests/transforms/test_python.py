import json
import sys
from datetime import UTC, datetime
from decimal import Decimal
from textwrap import dedent

import pyarrow as pa
import pytest

from qanat.data.batch import Batch
from qanat.data.table import Column, KeyKind
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError
from qanat.transforms.columns import STRING
from tests.support import api
from tests.support.direct import rows_of
from tests.transforms.helpers import apply, batch_of, failure, kinds_of, output, refusal, run, table_of

ORDERS = table_of(key=["id"], id="int", name=Column("name", STRING, False, 3, native="varchar(3)", comment="c"))
ROWS = [[1, "Ann"], [2, "Bo"]]


@pytest.fixture
def python(tmp_path, monkeypatch):
    """`python(body)` is a block whose function has this body, which starts on line 3 of own.py."""
    monkeypatch.chdir(tmp_path)

    def block(body, more="", parameters="batch"):
        lines = "".join(f"    {line}\n" for line in dedent(body).strip().splitlines())
        head = "import sys, datetime, decimal, pyarrow as pa, pyarrow.compute as pc"
        (tmp_path / "own.py").write_text(f"{head}\ndef change({parameters}):\n{lines}")
        return f'Python {{ path = "own.py", function = change, {more} }}'

    return block


def giving(python, values, type_):
    return python(f"return pa.table({{'v': {values}}})", f'schema {{ fields {{ v = "{type_}" }} }}')


def test_output_columns_come_from_an_empty_batch_and_promise_nothing_about_their_values(python):
    block = python("return batch.append_column('size', pc.utf8_length(batch['name']).cast('uint8'))")

    result = output(block, ORDERS)

    assert run(block, ORDERS, *ROWS) == [(1, "Ann", 3), (2, "Bo", 2)]
    assert result.columns[1:] == (Column("name", STRING, comment="c"), Column("size", DataType(Kind.SMALLINT)))
    assert [key.kind for key in result.keys] == [KeyKind.INDEX]


def test_a_schema_gives_columns_and_keys_and_spares_the_function_the_empty_batch(python):
    schema = "schema { fields { b = string, a = int }, primaryKey { name = p, columnNames = [a] } }"
    block = python("return pa.table({'a': [batch['id'][0].as_py()], 'b': ['x']})", schema)

    assert run(block, ORDERS, *ROWS) == [("x", 1)]
    assert (output(block, ORDERS).primary_key.columns, output(block, ORDERS).path) == (("a",), ORDERS.path)


def test_arguments_arrive_by_name_and_fresh_for_each_call(python):
    body = "tags.append('z')\nreturn pa.table({'v': [repr((rate, count, tags))]})"
    block = python(body, "arguments { rate = 0.10, count = 2, tags = [a, true] }", "batch, rate, count, tags")

    assert run(block, ORDERS, *ROWS) == [("('0.10', 2, ['a', True, 'z'])",)]


def test_a_function_may_be_in_an_installed_module(tmp_path, monkeypatch):
    (tmp_path / "own_package").mkdir()
    (tmp_path / "own_package" / "steps.py").write_text("def last(batch):\n    return batch[-1:]\n")
    monkeypatch.syspath_prepend(tmp_path)

    assert run('Python { function = "own_package.steps:last" }', ORDERS, *ROWS) == [(2, "Bo")]

    del sys.modules["own_package"], sys.modules["own_package.steps"]


def test_an_edited_file_is_read_again(python):
    assert run(python("return batch[:1]"), ORDERS, *ROWS) == [(1, "Ann")]
    assert run(python("return batch[1:]"), ORDERS, *ROWS) == [(2, "Bo")]


def test_each_row_keeps_its_kind_however_the_function_drops_repeats_and_reorders(python):
    block = python("kept = batch.filter(pc.field('id') != 4)\nreturn pa.Table.from_batches([kept[::-1], kept[:1]])")
    kinds = ["INSERT", "INSERT", "UPDATE_BEFORE", "UPDATE_AFTER", "DELETE"]

    results = apply(block, batch_of(ORDERS, *([n, "x"] for n in range(1, 6)), kinds=kinds))

    assert [row[0] for row in rows_of(results)] == [2, 1, 1, 3, 3, 5, 5]
    assert kinds_of(results) == ["INSERT"] * 3 + ["UPDATE_BEFORE"] * 2 + ["DELETE"] * 2


@pytest.mark.parametrize(
    ("values", "type_", "expected"),
    [
        ("[1, None]", "tinyint", [1, None]),
        ("[5]", "decimal(3,2)", [Decimal("5.00")]),
        ("[2.0]", "int", [2]),
        ("[0.5, float('inf')]", "float", [0.5, float("inf")]),
        ("[decimal.Decimal('1.5')]", "decimal(50,2)", [Decimal("1.50")]),
        ("[None]", "date", [None]),
        ("pa.array(['a'], pa.large_string()).dictionary_encode()", "string", ["a"]),
        ("pa.array([1000], pa.timestamp('ns', 'Asia/Tokyo'))", "timestamp_tz", [datetime(1970, 1, 1, 0, 0, 0, 1, UTC)]),
        ("pa.array([[999], [1], None, []])[1:]", "array<tinyint>", [[1], None, []]),
        ("[{'a': 1}, None]", "{ a = int }", [{"a": 1}, None]),
        ("pa.array([[], [('k', 1)], None], pa.map_('string', 'int64'))[1:]", "map<string, int>", [[("k", 1)], None]),
    ],
)
def test_a_result_is_converted_where_no_value_changes(python, values, type_, expected):
    assert run(giving(python, values, type_), ORDERS, *ROWS) == [(value,) for value in expected]


@pytest.mark.parametrize(
    ("values", "type_", "words"),
    [
        ("[1, 300, 2]", "tinyint", "has the value 300, which tinyint cannot hold exactly"),
        ("[1.5]", "int", "has the value 1.5"),
        ("[0.1]", "float", "has the value 0.1"),
        ("[1e300]", "float", "has the value 1e+300"),
        ("[2**53 + 1]", "double", "has the value 9007199254740993"),
        ("[1.239]", "decimal(4,2)", "has the value 1.239"),
        ("[decimal.Decimal('1.239')]", "decimal(4,2)", "has the value 1.239"),
        ("[decimal.Decimal('0.12345678901234567891')]", "double", "has the value 0.12345678901234567891"),
        ("pa.array([1], pa.timestamp('ns'))", "timestamp", "has the value 1970-01-01 00:00:00.000000001"),
        ("[[1, 300]]", "array<tinyint>", "has the value 300"),
        ("['007']", "int", "has values of type string in place of int"),
        ("['2024-01-01']", "date", "has values of type string in place of date"),
        ("[datetime.datetime(2024, 1, 1)]", "timestamp_tz", "of type timestamp in place of timestamp_tz"),
        ("[{'a': 1, 'b': 2}]", "{ a = int }", "in place of {a = int}"),
        ("[datetime.timedelta(1)]", "bigint", "has the Arrow type duration[us]"),
    ],
)
def test_a_conversion_that_would_change_a_value_is_refused(python, values, type_, words):
    message = failure(giving(python, values, type_), ORDERS, *ROWS)

    assert "change returned a column 'v' that" in message
    assert words in message


def test_verbatim_values_may_be_passed_on_but_not_made_up(python):
    table = table_of(day="date", size=Column("size", DataType(Kind.DECIMAL)))
    batch = Batch.of(table, [pa.array(["infinity", None]), pa.array(["1e-130", "NaN"])])

    assert rows_of(apply(python("return batch"), batch)) == [("infinity", "1e-130"), (None, "NaN")]
    for name, words in (("day", "type string in place of date"), ("size", "the text 'x' in place of a number")):
        body = f"return batch.drop_columns('{name}').append_column('{name}', made_up) if len(batch) else batch"
        with pytest.raises(JobError, match=words):
            apply(python(f"made_up = pa.array(['x', 'x'])\n{body}"), batch)
    with pytest.raises(JobError, match="here day is text"):
        apply(python("return batch.append_column('year', pc.year(batch['day']))"), batch)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("batch.slice(1)", "change returned None"),
        ("return batch.to_pydict()", "change returned a dict"),
        ("return batch.append_column('id', batch['id'])", "two columns named 'id'"),
        ("return batch.select(['id']) if len(batch) else batch", "the columns (id) in place of (id, name)"),
        ("return pa.table({'v': [row for row in batch['id'].to_pylist()]})", "'v' of no type for an empty batch"),
        ("return pa.RecordBatch.from_pylist(batch.to_pylist())", "no column for an empty batch"),
    ],
)
def test_a_result_of_the_wrong_shape_is_named(python, body, words):
    assert words in failure(python(body), ORDERS, *ROWS)


def test_a_null_in_a_column_that_the_schema_requires_is_refused(python):
    block = python(
        "return pa.table({'v': [1, None]})", "schema { columns = [{ name = v, type = int, nullable = false }] }"
    )

    assert "has a null, which its schema does not allow" in failure(block, ORDERS, *ROWS)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "x = 1\nreturn batch[:1 // (len(batch) - 2)]",
            "own.py:4: change, given rows of shop.public.orders, raised Zero",
        ),
        ("return batch['id'][0]", "own.py:3: change, given an empty batch of shop.public.orders, raised IndexError"),
        (
            "import json\nreturn json.loads('{')",
            "own.py:4: change, given an empty batch of shop.public.orders, raised JSON",
        ),
        ("sys.exit(3)", "own.py:3: change, given an empty batch of shop.public.orders, called sys.exit(3)"),
        ("return change(batch)", "own.py:3: change, given an empty batch of shop.public.orders, raised RecursionError"),
        ("return batch +", "own.py:3: loading own.py raised SyntaxError: invalid syntax"),
    ],
)
def test_what_the_function_raises_is_a_message_with_its_file_and_line(python, body, message):
    assert failure(python(body), ORDERS, *ROWS).startswith(message)


def test_what_goes_wrong_before_the_first_call_is_named(python, tmp_path, monkeypatch):
    block = python("return batch")
    (tmp_path / "needy.py").write_text("\nimport not_installed_here\n")
    monkeypatch.syspath_prepend(tmp_path)

    assert "own.py has no function 'chang'\n  fix: did you mean 'change'?" in failure(
        block.replace("change", "chang"), ORDERS
    )
    assert "cannot read gone.py: No such file" in failure(block.replace("own.py", "gone.py"), ORDERS)
    assert "unexpected keyword argument 'x'" in failure(python("return batch", "arguments { x = 1 }"), ORDERS)
    assert failure(block.replace("own.py", "needy.py"), ORDERS).startswith(
        "needy.py:2: loading needy.py raised ModuleNot"
    )
    assert failure('Python { function = "needy:f" }', ORDERS).startswith(f"{tmp_path}/needy.py:2: loading needy raised")
    assert failure('Python { function = "not_installed_here:f" }', ORDERS).startswith(
        "loading not_installed_here raised"
    )


@pytest.mark.parametrize(
    "options", ["function = f", 'function = "a:b", path = "a.py"', 'function = "dir/a.py:f"', 'function = ".a:f"']
)
def test_a_function_must_be_named_in_one_of_the_two_ways(options):
    assert "does not name a function" in refusal(f"Python {{ {options} }}")


@pytest.fixture
def marking_job(qanat):
    """A job whose code leaves the file `ran` as soon as it is loaded."""
    (qanat.folder / "own.py").write_text("open('ran', 'w').close()\ndef change(batch):\n    return batch\n")
    entry = {"table_path": "rows", "path": "own.py", "function": "change"}
    job = api.fake_job() | {"transform": [{"plugin_name": "python", "table_transform": [entry]}]}
    job["source"][0]["plugin_output"] = "rows"
    (qanat.folder / "job.json").write_text(json.dumps(job))
    return job


def test_a_submitter_cannot_run_code_however_it_is_sent(qanat, serve, marking_job):
    token = qanat("token", "create", "ann", "--role", "submit").out.strip()
    server = serve()
    server.auth = f"ann:{token}"
    qanat.env |= {"QANAT_SERVER": server.url, "QANAT_TOKEN": token, "QANAT_ALLOW_CODE": "true"}

    replies = [server.post("/submit-job", marking_job), server.post("/submit-jobs", [marking_job])]
    with_its_own_leave = qanat("submit", "job.json")

    assert ([reply.status for reply in replies], with_its_own_leave.code) == ([403, 403], 2)
    for words in (*(reply.text for reply in replies), with_its_own_leave.err):
        assert "needs the admin role" in words
    assert not (qanat.folder / "ran").exists()


def test_an_open_server_neither_takes_nor_resumes_code_for_a_stranger(qanat, serve, marking_job):
    (qanat.folder / "own.py").write_text("1 / 0")
    assert "ZeroDivisionError" in qanat("run", "job.json", "--job-id", 7).err
    server, relayed = serve(), {"X-Forwarded-For": "203.0.113.9"}

    replies = [server.post(path, marking_job, headers=relayed) for path in ("/submit-job", "/api/jobs/7/resume")]

    assert [(reply.status, "QANAT_ALLOW_CODE=true" in reply.text) for reply in replies] == [(403, True)] * 2


def test_an_admins_code_runs_without_the_stores_credentials(qanat, serve, marking_job):
    with (qanat.folder / "own.py").open("a") as code:
        code.write("import os\nassert 'QANAT_AUTH' not in os.environ\n")
    qanat.env |= {"QANAT_AUTH": "ann:open-sesame"}
    server = serve()

    server.wait_for(server.submit(marking_job), "FINISHED")

    assert (qanat.folder / "ran").exists()
