import random

import pytest

from qanat.jobfile.reading import Format, read_job, read_job_text
from qanat.jobfile.tree import to_plain
from qanat.model.errors import ConfigError
from qanat.plan.planner import plan_job
from tests.jobfile.helpers import plain, refusal

TABLES = """\
CREATE TABLE t WITH ('connector' = 'FakeSource', 'type' = 'source');
CREATE TABLE s WITH ('connector' = 'Console', 'type' = 'sink');
"""
JOB = """\
/* A comment; it's only that. */
/* config
env {
  -- SQL's comment
  parallelism = 2  # HOCON's
  job.name = "a/*/b"
}
*/
CREATE TABLE adults AS SELECT * FROM people WHERE age > 17;
INSERT INTO out SELECT id FROM adults;  -- Its sink is declared below.
create table people (id int, price decimal(10, 2)) with (
  'connector' = 'FakeSource', 'type' = 'SOURCE', 'row.num' = 3,
  'schema' = '{ fields {
     id = int, age = int
  } }'
);
CREATE TABLE out WITH ('connector' = 'Console', 'type' = 'sink');
CREATE TABLE unused WITH ('connector' = 'Jdbc', 'type' = 'sink');
INSERT INTO out SELECT people
"""


def with_option(written):
    return TABLES.replace("'source'", f"'source',\n'x' = {written}") + "INSERT INTO s SELECT t;"


def place_of(text, marker):
    before = text[: text.index(marker)]
    return before.count("\n") + 1, len(before) - before.rfind("\n")


def place(at):
    return at.line, at.column


def test_a_sql_job_is_the_tree_of_its_hocon_twin():
    twin = """
    env { parallelism = 2, job.name = "a/*/b" }
    source { FakeSource { plugin_output = people, row.num = "3", schema { fields { id = int, age = int } } } }
    transform {
      Sql { plugin_input = [people], plugin_output = adults, query = "SELECT * FROM people WHERE age > 17" }
      Sql { plugin_input = [adults], plugin_output = adults__temp1, query = "SELECT id FROM adults" }
    }
    sink { Console { plugin_input = [adults__temp1] }, Console { plugin_input = [people] } }
    """
    assert plain(JOB, format=Format.SQL) == plain(twin)


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_job_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    path = tmp_path / "job.sql"
    path.write_text(JOB)
    clean = read_job(path, {})
    path.write_bytes(JOB.replace("\n", line_end).encode(encoding))

    assert read_job(path, {}) == clean


def test_another_encoding_may_stand_only_in_comments(tmp_path):
    path = tmp_path / "job.sql"
    path.write_bytes((TABLES + "INSERT INTO s SELECT a /* é */ FROM t; -- é").encode("latin-1"))
    assert to_plain(read_job(path, {}).root)["transform"][0]["query"] == "SELECT a         FROM t"

    path.write_bytes(with_option("'é'").encode("latin-1"))
    with pytest.raises(ConfigError, match="2:8: the file is not valid UTF-8"):
        read_job(path, {})


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("'a;\n-- b /* c */ ;\n'", "a;\n-- b /* c */ ;\n"),
        ("'it''s'', \"so\"'", "it's', \"so\""),
        (r"'\t\u0001\\d\"\ud83d\ude00'", '\t\x01\\d"😀'),
        ("''", ""),
        ("'007'", "007"),
        ("-1.50", "-1.50"),
        ("' [a, \"b''c\"] '", ["a", "b'c"]),
        (r"'\u005ba]'", "[a]"),
        ("'${given} ${absent:default} ${table_name}'", "yes default ${table_name}"),
        ("${given}", "yes"),
        ("'{ a = ${given} }'", {"a": "yes"}),
    ],
)
def test_an_option_keeps_its_value(written, value):
    assert plain(with_option(written), {"given": "yes"}, Format.SQL)["source"][0]["x"] == value


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ';', '-- a', '/* b */', 'it''s;\n' FROM t",
        "select extract(year from d), a IS DISTINCT FROM b, r.from, `from`, from_unixtime(x) from t where 1=1",
        "SELECT * FROM `t`",
        'SELECT * FROM db."t" AS u',
    ],
)
def test_a_query_is_kept_as_written_and_reads_the_table_after_its_own_from(query):
    (transform,) = plain(f"{TABLES}INSERT INTO s {query} ;;", format=Format.SQL)["transform"]

    assert (transform["query"], transform["plugin_input"]) == (query, ["t"])


def test_a_query_takes_variables():
    job = plain(TABLES + "INSERT INTO s SELECT * FROM t WHERE a > ${least};", {"least": "5"}, Format.SQL)

    assert job["transform"][0]["query"] == "SELECT * FROM t WHERE a > 5"


def test_a_generated_name_never_takes_that_of_a_table():
    text = TABLES + "INSERT INTO s SELECT a FROM t; CREATE TABLE t__temp1 AS SELECT b FROM t;"
    job = plain(text + "INSERT INTO s SELECT t__temp1;", format=Format.SQL)

    assert [sink["plugin_input"] for sink in job["sink"]] == [["t__temp2"], ["t__temp1"]]


def test_values_know_their_places_in_the_file():
    text = with_option("'{ a = \"''''''\", b = here }'") + "\n/* config\nenv { x = there }\n*/"
    root = read_job_text(text, {}, format=Format.SQL).root
    option = root.get("source").items[0].members["x"]

    assert place(option.key_at) == place_of(text, "'x'")
    assert place(option.value.get("b").at) == place_of(text, "here")
    assert place(root.get("env").get("x").at) == place_of(text, "there")


def test_the_planner_blames_an_option_where_it_is_written():
    text = JOB.replace("age = int", "age = integr")

    with pytest.raises(ConfigError) as raised:
        plan_job(read_job_text(text, {}, format=Format.SQL))

    assert place(raised.value.at) == place_of(text, "integr")


@pytest.mark.parametrize(
    ("text", "marker", "words"),
    [
        (TABLES + "INSERT INTO s (a) SELECT a FROM t;", "(a)", "no list of columns"),
        (TABLES + "INSERT INTO s VALUES (1);", "VALUES", "expected SELECT"),
        (TABLES + "INSERT INTO s SELECT a, b;", "SELECT", "has no FROM"),
        (TABLES + "INSERT INTO s SELECT *;", "SELECT", "has no FROM"),
        (TABLES + "INSERT INTO s SELECT * FROM (SELECT * FROM t);", "(SELECT", "not a subquery"),
        (TABLES + "INSERT INTO s SELECT * FROM tt;", "tt", "there is no table 'tt'"),
        (TABLES + "INSERT INTO t SELECT * FROM t;", "t SELECT", "'t' is not a sink"),
        (TABLES + "INSERT INTO s SELECT s ;", "s ;", "'s' is not a source"),
        (TABLES + "INSERT INTO s SELECT * FROM t\ninsert into s SELECT t;", "into", "another statement"),
        (TABLES + "CREATE TABLE t AS SELECT * FROM t;", "t AS", "already a table 't', on line 1"),
        (TABLES + "CREATE TABLE u AS SELECT a FROM t; INSERT INTO s SELECT t;", "u AS", "nothing reads"),
        (TABLES + "CREATE TABLE u (a int);INSERT", ";INSERT", "expected WITH or AS"),
        (TABLES + "CREATE TABLE u (a int WITH ();", "(a", "never closed"),
        (TABLES + "CREATE TABLE u WITH ('connector' = 'Jdbc');", "u WITH", "does not name its type"),
        (TABLES + "CREATE TABLE u WITH ('type' = 'source');", "u WITH", "does not name its connector"),
        (TABLES + "CREATE TABLE u WITH ('type' = 'view');", "'view'", "'source' or 'sink'"),
        (TABLES + "CREATE TABLE u WITH () DROP", "DROP", "expected ;"),
        (TABLES + "DROP TABLE t;", "DROP", "only CREATE TABLE and INSERT"),
        (TABLES + "/* open", "/*", "never closed"),
        (TABLES + "/* config\nenv { } */", "/*", "on a line of its own"),
        (TABLES, "CREATE", "no INSERT"),
        ("", "", "no source table"),
        (with_option("\u2018a\u2019"), "\u2018", "typographic"),
        (with_option(r"'it''s C:\data'"), "\\", "backslash"),
        (with_option("'{ a = 1 } ] { }'"), "] {", "more text"),
        (with_option("'" + "[" * 61 + "[ ]" + "]" * 61 + "'"), "[ ]", "nest deeper"),
    ],
)
def test_a_mistake_is_named_at_its_place(text, marker, words):
    error = refusal(text, format=Format.SQL)

    assert words in str(error)
    assert place(error.at) == place_of(text, marker)


@pytest.mark.parametrize(
    "written", ["'a'hunter2'", "'hunter2", "hunter2!", "'{hunter2}'", "'[hunter2@]'", r"'\hunter2'", "'a' 'hunter2'"]
)
def test_no_error_repeats_a_password(written):
    assert "hunter" not in str(refusal(with_option(written), format=Format.SQL))


def test_a_config_block_that_is_only_a_comment_gets_a_warning():
    document = read_job_text("/* config env { parallelism = 2 } */" + with_option("1"), {}, format=Format.SQL)

    assert document.root.get("env") is None
    assert document.warnings[0].startswith("job:1:1: this is a comment, not a config block")


def test_inserts_cannot_multiply_a_sink_past_the_limit():
    options = "".join(f", 'k{n}' = '1'" for n in range(1000))
    text = TABLES.replace("'sink'", f"'sink'{options}") + "INSERT INTO s SELECT t;" * 1000

    assert "limit of 200,000 values" in refusal(text, format=Format.SQL).cause


def test_a_damaged_job_is_read_or_refused_with_a_place():
    dice = random.Random(1)
    lines = []
    for _ in range(600):
        cut = dice.randrange(len(JOB))
        text = JOB[:cut] + dice.choice(["", *"'\"`();,{[\\$-", "/*", "--"]) + JOB[cut + dice.choice([0, 1, 9, 999]) :]
        try:
            read_job_text(text, {}, format=Format.SQL)
        except ConfigError as error:
            lines.append(error.at.line)
    assert len(lines) > 200
    assert 1 <= min(lines) < max(lines) <= JOB.count("\n") + 1


@pytest.mark.parametrize(
    ("written", "limit"),
    [("'{" + "a=1," * 5000 + "}'", "values"), ("'${x:" + " " * 500_000 + "}.'", "characters")],
    ids=["values", "text"],
)
def test_a_sinks_options_count_toward_the_limits_for_each_insert(written, limit):
    text = TABLES.replace("'sink'", f"'sink', x = {written}") + "INSERT INTO s SELECT t;" * 50

    assert f"{limit} here" in refusal(text, format=Format.SQL).cause


def test_a_very_long_name_is_not_compared_with_the_others():
    name = "x" * 1000
    text = TABLES.replace(" s ", f" {name} ") + f"INSERT INTO {name}y SELECT t"

    assert refusal(text, format=Format.SQL).fix == "add a CREATE TABLE for it"
