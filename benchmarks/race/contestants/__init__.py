"""Each contestant turns a task into a shell command, or into None if it has no way to do such work."""

from collections.abc import Callable

from benchmarks.race.contestants import dlt, duckdb, ingestr, pipes, qanat
from benchmarks.race.results import BINARY_PIPE, DLT, DLT_ADBC, DUCKDB, INGESTR, PIPE, QANAT
from benchmarks.race.task import Task

CONTESTANTS: dict[str, Callable[[Task], str | None]] = {
    QANAT: qanat.command_for,
    PIPE: pipes.as_text,
    BINARY_PIPE: pipes.as_binary,
    DLT: dlt.streaming,
    DLT_ADBC: dlt.through_adbc,
    DUCKDB: duckdb.command_for,
    INGESTR: ingestr.command_for,
}
