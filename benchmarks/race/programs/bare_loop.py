"""For each table named, connects to both servers and copies `orders` into it. Prints what the loop took, as JSON."""

import json
import sys
import time
from typing import Any

import psutil
import psycopg
import pymysql


def copy(source: dict[str, Any], target: dict[str, Any], table: str) -> None:
    with pymysql.connect(**source, ssl_disabled=True) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT * FROM orders")
        rows = cursor.fetchall()
    with (
        psycopg.connect(**target, sslmode="disable") as connection,
        connection.cursor().copy(f"COPY {table} FROM STDIN") as stream,
    ):
        for row in rows:
            stream.write_row(row)


def main(source: dict[str, Any], target: dict[str, Any], warm_up: list[str], timed: list[str]) -> None:
    for table in warm_up:
        copy(source, target, table)
    started, cpu_before = time.perf_counter(), time.process_time()
    for table in timed:
        copy(source, target, table)
    seconds = [time.perf_counter() - started, time.process_time() - cpu_before]
    memory = psutil.Process().memory_full_info()
    print(json.dumps([*seconds, memory.rss, memory.pss]))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
