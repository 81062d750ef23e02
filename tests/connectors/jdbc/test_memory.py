"""Memory does not grow with the table."""

import psutil
import pytest

from tests.exactly_once.rig import in_soak
from tests.support.cli import wait_until

ROWS, ROW_BYTES = 6000, 50_000
MOST_BYTES = 200 << 20


@pytest.mark.cold_start
@pytest.mark.parametrize("server_database", ["postgres", "mysql", in_soak("mariadb")], indirect=True)
def test_r11_a_table_larger_than_the_engine_waits_in_its_server_for_a_slow_target(server_database, new_database, qanat):
    # With no key it is one split, so only the reader's own bounds keep it out of memory.
    server_database.execute("CREATE TABLE seeds (n int)")
    server_database.insert("seeds", [(n,) for n in range(ROWS)])
    server_database.execute(f"CREATE VIEW big AS SELECT n, repeat('x', {ROW_BYTES}) AS body FROM seeds")
    target = new_database("postgres")
    target.execute("CREATE TABLE big (n int, body text)")
    job = qanat.job(
        server_database.options(plugin_name="Jdbc", table_path=server_database.table_path("big")),
        target.options(plugin_name="Jdbc", generate_sink_sql=True),
    )
    peaks = []

    def has_ended():
        for process in running.processes():
            try:
                peaks.append(process.memory_info().rss)
            except psutil.NoSuchProcess:
                continue
        return not running.is_running()

    with target.connect() as holder:
        holder.execute("BEGIN; LOCK TABLE big IN SHARE MODE")
        running = qanat.start("run", job)
        wait_until(lambda: has_ended() or "waits for a lock" in running.err, "the job to name its blocker")
        holder.execute("ROLLBACK")
    wait_until(has_ended, "the job to end", 120)

    assert running.wait().code == 0
    assert target.rows("SELECT count(*), sum(length(body)) FROM big") == [(ROWS, ROWS * ROW_BYTES)]
    assert max(peaks) < MOST_BYTES < ROWS * ROW_BYTES
