"""How long each of a steady flow of changes takes from its commit in the source to being seen in the target."""

import subprocess
import threading
import time
from bisect import bisect_left
from contextlib import closing

from benchmarks.change_logs import ChangeLog
from benchmarks.measure import BenchmarkFailed
from tests.connectors.cdc.rig import contents, create, source_options
from tests.support.waiting import wait_until
from tests.support.watchdog import Watchdog

CHANGES_A_SECOND = 1000
_CHANGES_A_TRANSACTION = 2
_POLL_SECONDS = 0.01


def lags(log: ChangeLog, seconds: int) -> list[float]:
    """Each transaction inserts a row and updates the one before it."""
    create(log.source, "ticks", "id int PRIMARY KEY, note varchar(60)")
    log.source.insert("ticks", [(0, "first")])
    with subprocess.Popen(
        log.qanat_run(source_options(log.source, "ticks")),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as job:
        watchdog = Watchdog.for_process_group(job.pid)
        try:
            wait_until(lambda: (contents(log.target, "ticks") or [[], []])[1], "the snapshot")
            count, committed_at = seconds * CHANGES_A_SECOND // _CHANGES_A_TRANSACTION, []
            writer = threading.Thread(target=_write, args=(log, count, committed_at), daemon=True)
            writer.start()
            ids, seen_at = _watch(log, count, time.monotonic() + 2 * seconds + 60)
            writer.join()
        finally:
            job.terminate()
            watchdog.dismiss()
    if committed_at[-1] - committed_at[0] > seconds * 1.02:
        raise BenchmarkFailed(f"{log.source.kind} could not take {CHANGES_A_SECOND} changes a second")
    if contents(log.target, "ticks") != contents(log.source, "ticks"):
        raise BenchmarkFailed("the target differs from the source")
    return [seen_at[bisect_left(ids, number)] - at for number, at in enumerate(committed_at, 1)]


def _write(log: ChangeLog, count: int, committed_at: list[float]) -> None:
    began_at = time.monotonic()
    with closing(log.source.connect(autocommit=False)) as connection:
        cursor = connection.cursor()
        for number in range(1, count + 1):
            time.sleep(max(began_at + number * _CHANGES_A_TRANSACTION / CHANGES_A_SECOND - time.monotonic(), 0))
            cursor.execute("INSERT INTO ticks VALUES (%s, 'new')", [number])
            cursor.execute("UPDATE ticks SET note = 'followed' WHERE id = %s", [number - 1])
            connection.commit()
            committed_at.append(time.monotonic())


def _watch(log: ChangeLog, count: int, deadline: float) -> tuple[list[int], list[float]]:
    ids, seen_at = [0], [0.0]
    with closing(log.target.connect()) as connection:
        while ids[-1] < count:
            if time.monotonic() > deadline:
                raise BenchmarkFailed(f"the target stayed at row {ids[-1]} of {count}")
            ids.append(connection.execute("SELECT max(id) FROM ticks").fetchone()[0])
            seen_at.append(time.monotonic())
            time.sleep(_POLL_SECONDS)
    return ids, seen_at
