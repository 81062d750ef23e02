"""Searching jobs, and that neither a search nor the first page does more work when the history is longer."""

from contextlib import contextmanager
from dataclasses import replace

import sqlalchemy as sa

from benchmarks.cloning import clone, name_apart
from qanat.model.records import RunState
from qanat.service.job_lists import search_jobs
from qanat.store.history import Among
from qanat.store.job_search import Place, Search, find_jobs
from tests.control.story import FATAL

LOOKED_AT = 100


def names(watch, search, limit=2, most_looked_at=3):
    """Through all its pages."""
    found = find_jobs(watch.store.database, search, limit, most_looked_at)
    rest = names(watch, replace(search, before=found.rest)) if found.rest else []
    return [run.name for run in found.runs] + rest


def test_a_search_finds_each_match_once_across_pages_and_cuts(watch):
    given = ["Straße 1", "100%", "a_b", "axb", "STRASSE 2", "nul\0", "x" * 9000, "die straße", "Straße 1"]
    for job_id, name in enumerate(given):
        watch.submit(job_id, name=name)
    watch.ask_to_stop(0)

    assert names(watch, Search(part="strasse")) == ["Straße 1", "die straße", "STRASSE 2", "Straße 1"]
    assert [len(names(watch, Search(part=part))) for part in ("%", "a_b", "\0", "x" * 9000, "none")] == [1, 1, 1, 1, 0]
    assert [len(names(watch, Search(each, name="straße 1"))) for each in Among] == [2, 1, 1]
    assert (
        names(watch, Search(since=watch.job(2).created_at, before=Place(watch.job(4).created_at, ""))) == given[3:1:-1]
    )

    results = search_jobs(watch.store, Search(part="A"), 2, watch.now)
    assert (results.found.is_cut_short, [job["name"] for job in results.older]) == (True, ["axb", "a_b"])
    assert [job["name"] for job in search_jobs(watch.store, Search(part="3"), 2, watch.now).under_id] == ["axb"]


def test_no_page_does_more_work_with_four_times_the_history(watch):
    for job_id, outcome in enumerate([(), (FATAL,)]):
        watch.begin(job_id, name=f"old {job_id}")
        watch.end(job_id, *outcome)
    watch.begin(2, name="live")
    watch.submit(3, name="blocked", tag_filter={"gpu": "yes"})
    searches = [
        *(Search(each, part) for each in (*Among, RunState.FAILED, RunState.RUNNING) for part in ("", "none", "old")),
        *(Search(each, name="old 0") for each in (Among.ALL, RunState.FAILED)),
        Search(part="1"),
        Search(since=watch.now - 3000, before=Place(watch.now - 1000, "")),
    ]
    pages = [lambda each=each: search_jobs(watch.store, each, LOOKED_AT, watch.now) for each in searches]
    pages += [watch.overview, watch.sample]

    def work_after_adding(count):
        clone(watch.store, [watch.job(0), watch.job(1)], count, 3600)
        name_apart(watch.store, RunState.FAILED)
        with watch.store.database.writing() as connection:
            connection.exec_driver_sql("SELECT 1" if watch.store.database.is_embedded else "ANALYZE")
        return [work_of(watch.store.database, page) for page in pages]

    fewer, more = work_after_adding(2000), work_after_adding(6000)

    grown = [
        each
        for each in zip([*searches, "overview", "sample"], fewer, more, strict=True)
        if each[2] > 1.5 * each[1] + 50
    ]
    assert (grown, min(fewer) > 0) == ([], True)


def work_of(database, page):
    """SQLite's instructions, or the rows that pass through PostgreSQL's plans."""
    with queries_sent() as queries:
        page()
    with database.reading() as connection:
        count = instructions if database.is_embedded else rows_handled
        return sum(count(connection, *query) for query in queries)


@contextmanager
def queries_sent():
    sent = []

    def note(connection, cursor, statement, parameters, context, is_many):
        if statement.lstrip().startswith(("SELECT", "WITH")):
            sent.append((statement, parameters))

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        yield sent
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)


def instructions(connection, statement, parameters):
    driver, steps = connection.connection.driver_connection, []
    driver.set_progress_handler(lambda: steps.append(None), 1)
    driver.execute(statement, parameters).fetchall()
    driver.set_progress_handler(None, 1)
    return len(steps)


def rows_handled(connection, statement, parameters):
    def of(plan):
        own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0) + 1) * plan["Actual Loops"]
        return own + sum(map(of, plan.get("Plans", ())))

    return of(connection.exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters).scalar()[0]["Plan"])
