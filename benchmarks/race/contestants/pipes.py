"""The limit: the servers' own clients in a pipe, which convert nothing and keep no checkpoint."""

import shlex
from pathlib import Path

from benchmarks import orders
from benchmarks.commands import mysql, psql
from benchmarks.race.cases import Start
from benchmarks.race.task import Task

_NULL = "NULL 'NULL'"
_LOAD_DATA = "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE orders CHARACTER SET utf8mb4"


def as_text(task: Task) -> str | None:
    source, target = task.source, task.target
    if isinstance(target, Path):
        return None
    if isinstance(source, Path):
        return f"{_copy_in(task, 'FORMAT csv, HEADER')} < {shlex.quote(str(source))}"
    if source.kind == "mysql":
        # In batch mode mysql escapes as both servers expect, but spells a null NULL. No text in `orders` is that.
        # LOAD DATA reads it as a null only if fields may be enclosed.
        into_mysql = mysql(target, f"""{_LOAD_DATA} FIELDS ENCLOSED BY '"'""") if target.kind == "mysql" else None
        return f"{mysql(source, 'SELECT * FROM orders')} | {into_mysql or _copy_in(task, _NULL)}"
    if target.kind == "mysql":
        values = ", ".join(f"{name}::int" if kind == "boolean" else name for name, kind in orders.FIELDS.items())
        return f"{psql(source, f'COPY (SELECT {values} FROM orders) TO STDOUT')} | {mysql(target, _LOAD_DATA)}"
    return f"{psql(source, 'COPY orders TO STDOUT')} | {_copy_in(task, 'FORMAT text')}"


def as_binary(task: Task) -> str | None:
    if not task.case.source == task.case.sink == "postgres":
        return None
    return f"{psql(task.source, 'COPY orders TO STDOUT (FORMAT binary)')} | {_copy_in(task, 'FORMAT binary')}"


def _copy_in(task: Task, options: str) -> str:
    target, columns = task.target, task.case.columns
    if task.case.start is Start.STALE:
        changes = ", ".join(f"{column.name} = excluded.{column.name}" for column in columns if column is not orders.KEY)
        return psql(
            target,
            "CREATE TEMPORARY TABLE fresh (LIKE orders)",
            f"COPY fresh FROM STDIN ({options})",
            f"INSERT INTO orders SELECT * FROM fresh ON CONFLICT (id) DO UPDATE SET {changes}",
        )
    creation = [orders.definition(target, columns)] if task.case.start is Start.MISSING else []
    return psql(target, *creation, f"COPY orders FROM STDIN ({options})")
