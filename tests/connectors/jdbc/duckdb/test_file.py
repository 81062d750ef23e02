"""The one file that DuckDB may touch, and the others who want it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pydantic import ValidationError

from qanat.connectors.contract import Pace
from qanat.connectors.jdbc.errors import MissingDatabase
from qanat.kit.testing.driving import PEOPLE, people
from qanat.model.confinement import OutOfBounds
from qanat.model.errors import JobError, TransientError
from qanat.model.progress import Checkpoint
from tests.runtime.verifying.helpers import table_of
from tests.support import direct
from tests.support.waiting import wait_until


def test_a_missing_file_is_made_by_a_sink_but_not_by_its_check_or_by_a_source(tmp_path):
    options = {"url": f"jdbc:duckdb:{tmp_path}/new.csv"}
    with pytest.raises(MissingDatabase, match="there is no file"):
        direct.read(options | {"table_path": "people"})
    direct.sink_of(options | {"generate_sink_sql": True}).check([PEOPLE], True)
    assert list(tmp_path.iterdir()) == []

    direct.write(options | {"generate_sink_sql": True}, [PEOPLE], [people(1)])

    assert direct.rows_of(direct.read(options | {"table_path": "people"})[1]) == [(1, "p1")]
    assert [file.name for file in tmp_path.iterdir()] == ["new.csv"]


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    (file := tmp_path / "people.csv").write_text("id\n1\n")

    with pytest.raises(JobError, match="not a valid DuckDB database"):
        direct.write({"url": f"jdbc:duckdb:{file}", "generate_sink_sql": True}, [PEOPLE], [people(1)])

    assert file.read_text() == "id\n1\n"


@pytest.mark.parametrize("place", ["", ":memory:", ":memory:a", "md:shop", "a.db;threads=2", "a.db?memory_limit=much"])
def test_a_url_that_names_no_file_or_has_a_bad_parameter_is_refused(place):
    with pytest.raises(ValidationError):
        direct.source_of({"url": f"jdbc:duckdb:{place}", "table_path": "t"})


def test_a_read_only_url_is_not_written(duck):
    with pytest.raises(JobError, match="allows only reading"):
        direct.write(duck.sink(url=f"{duck.url}?duckdb.read_only=true"), [PEOPLE], [people(1)])


def test_sql_reaches_no_other_file_and_no_setting(duck, pond, tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(JobError, match="disabled by configuration"):
        direct.read(duck.options(query=f"FROM read_csv('{tmp_path}/other.csv')"))
    for sql in (f"ATTACH '{pond.path}'", f"COPY people TO '{tmp_path}/out.csv'", "SET enable_external_access = true"):
        with pytest.raises(JobError, match="DuckDB gets no other files"):
            direct.write(duck.sink(data_save_mode="CUSTOM_PROCESSING", custom_sql=sql), [PEOPLE], [])

    extensions = "FROM duckdb_settings() SELECT DISTINCT value WHERE name LIKE 'auto%_known_extensions'"
    assert direct.rows_of(direct.read(duck.options(query=extensions))[1]) == [("false",)]


def test_a_nested_comment_hides_no_second_statement_in_a_query(duck):
    with pytest.raises(JobError, match="2 SQL statements"):
        direct.read(duck.options(query="SELECT 1 AS a /* /* */ ' */; SELECT 2 AS a --'"))


def test_a_confined_job_gets_no_file_outside_its_folders_even_by_a_link(duck, tmp_path, monkeypatch):
    (allowed := tmp_path / "allowed").mkdir()
    (allowed / "link.duckdb").symlink_to(duck.path)
    (allowed / "new.duckdb.wal").symlink_to(tmp_path / "log")
    monkeypatch.setenv("QANAT_ALLOWED_PATHS", str(allowed))

    for path in (duck.path, tmp_path / "new.duckdb", allowed / "link.duckdb", allowed / "new.duckdb"):
        with pytest.raises(OutOfBounds):
            direct.write(duck.sink(url=f"jdbc:duckdb:{path}"), [PEOPLE], [])


def test_a_sink_names_the_program_that_it_waits_for_and_a_source_reads_beside_one_that_only_reads(duck):
    direct.write(duck.sink(), [PEOPLE], [people(1)])
    sink, fence = direct.sink_of(duck.sink()), direct.fence()

    with ThreadPoolExecutor() as threads, duck.held_by_another_program(read_only=True) as holder:
        assert direct.rows_of(direct.read(table_of(duck, "people"))[1]) == [(1, "p1")]
        with pytest.raises(TransientError, match=rf"still held by .*PID {holder.pid}"):
            direct.write(duck.sink(url=f"{duck.url}?busy_timeout=50"), [PEOPLE], [])

        waiting = threads.submit(sink.prepare, [PEOPLE], True, fence)
        activity = wait_until(lambda: (seen := sink.activity(fence)) and not seen.is_working and seen, "its wait")
        assert f"waiting to write {duck.path}, which is held by" in activity.description
        assert f"PID {holder.pid}" in activity.description

    assert waiting.result().state


def test_a_writer_holds_the_file_only_while_it_commits(duck):
    sink, fence = direct.sink_of(duck.sink()), direct.fence()
    with closing(sink.open([PEOPLE], sink.prepare([PEOPLE], True, fence).state, fence)) as writer:
        writer.recover(Checkpoint())
        writer.write(people(1))
        writer.commit(Checkpoint(1))
        writer.write(people(2))

        with duck.held_by_another_program():
            writer.write(people(3))


def test_a_reader_gives_way_to_a_writer_of_its_own_process_and_still_gives_every_row(duck):
    duck.execute("CREATE TABLE t AS SELECT range AS n FROM range(3_000_000)")
    source = direct.source_of(table_of(duck))
    [share] = source.divide(tables := source.describe(), Pace(1), direct.fence())
    events = direct.events_of(source, tables, share)
    first = next(events)

    direct.write(duck.sink(data_save_mode="CUSTOM_PROCESSING", custom_sql="DELETE FROM t"), [PEOPLE], [])

    assert duck.value("SELECT count(*) FROM t") == 0
    *rest, _mark = events
    assert sum(map(len, [first, *rest])) == 3_000_000


def test_a_query_is_ended_from_another_thread(duck):
    source, fence = (
        direct.source_of(duck.options(query="SELECT sum(hash(range)) FROM range(1e15::BIGINT)")),
        direct.fence(),
    )
    [share] = source.divide(tables := source.describe(), Pace(1), fence)

    with ThreadPoolExecutor() as threads, closing(source.open(tables, share.work, None, fence)) as reader:
        reading = threads.submit(list, reader)
        wait_until(lambda: source.end_connections(fence) or reading.done(), "the query to end")

    assert isinstance(reading.exception(), TransientError)


def test_a_query_that_needs_more_memory_than_its_limit_says_so(duck):
    query = "SELECT len(list(range)) AS n FROM range(50_000_000)"

    with pytest.raises(JobError, match="raise memory_limit"):
        direct.read(duck.options(url=f"{duck.url}?memory_limit=16MB", query=query))
