"""The race's verdicts, saved results and chart, from made-up figures."""

from xml.etree import ElementTree

import pytest

from benchmarks.measure import BenchmarkFailed, Usage
from benchmarks.race.chart import as_svg
from benchmarks.race.goals import MET, MISSED, UNKNOWN, verdicts
from benchmarks.race.results import Entry, Result, load, save
from benchmarks.race.tables import as_text

FAILED = Entry([Usage(0.1, 0.1, 1, 1)], failure="it changed values")


def took(*seconds, megabytes=100):
    return Entry([Usage(each, each, megabytes, megabytes) for each in seconds])


def result(case, entries):
    return Result(case, "A <title>", 1000, "2 cores", entries)


def outcomes(case, entries):
    return [verdict.outcome for verdict in verdicts(result(case, entries))]


def test_the_median_is_held_against_the_faster_pipe_and_the_fastest_peer():
    entries = {"qanat": took(1, 9, 9), "pipe": took(20), "dlt": took(10), "duckdb": took(10), "ingestr": took(10)}

    assert outcomes("pg-pg", entries) == [MET, MET, MET]
    assert outcomes("pg-pg", entries | {"pipe, binary": took(10)}) == [MISSED, MET, MET]
    assert outcomes("pg-pg", entries | {"ingestr": took(8)}) == [MET, MISSED, MET]
    assert outcomes("pg-pg", entries | {"qanat": took(9, megabytes=500)}) == [MET, MET, MISSED]
    assert outcomes("pg-pg", entries | {"qanat, two tasks": took(9, megabytes=500)}) == [MET, MET, MISSED]


def test_a_failed_run_has_no_time_and_a_peer_that_did_not_run_is_not_beaten():
    entries = {"qanat": took(1), "dlt": took(2), "duckdb": took(2)}

    assert outcomes("wide", entries) == [UNKNOWN, MET]
    assert outcomes("wide", entries | {"ingestr": FAILED}) == [MET, MET]
    assert outcomes("wide", entries | {"qanat": FAILED}) == [MISSED, MISSED]
    assert "FAILED: it changed values" in as_text([result("wide", entries | {"ingestr": FAILED})])


def test_a_later_file_replaces_only_its_own_cases(tmp_path):
    kept, again = result("wide", {"dlt": FAILED}), result("large", {"qanat": took(1)})
    save([kept, result("large", {"qanat": took(2), "dlt": took(3)})], tmp_path / "all.json")
    save([again], tmp_path / "again.json")
    (tmp_path / "other.json").write_text('{"routes": []}')

    assert load([tmp_path / "all.json", tmp_path / "again.json"]) == {"wide": kept, "large": again}
    with pytest.raises(BenchmarkFailed, match="holds no results"):
        load([tmp_path / "other.json"])


def test_the_charts_bars_are_in_proportion_and_a_failure_has_none():
    chart = ElementTree.fromstring(as_svg([result("wide", {"dlt": took(4), "qanat": took(1), "ingestr": FAILED})]))

    ours, theirs = (float(bar.get("width")) for bar in chart.findall("{*}g/{*}rect"))
    assert theirs == pytest.approx(4 * ours, rel=0.01)
