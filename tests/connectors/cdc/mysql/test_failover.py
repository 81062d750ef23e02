"""A job goes on from a replica where it left off on the primary."""

from dataclasses import replace

from tests.support.mysql_server import MariaDbServer
from tests.support.waiting import wait_until


class Replica(MariaDbServer):
    logs_replicated = False

    def _own_flags(self):
        return [*super()._own_flags(), "--server-id=2", f"--log-slave-updates={int(self.logs_replicated)}"]


def test_a_replica_is_named_until_it_logs_what_it_replicates_and_then_takes_over(mariadb, capture):
    primary, start = mariadb.server, mariadb.value("SELECT @@gtid_binlog_pos")
    with Replica(tls=False) as server:
        replica = replace(mariadb, server=server)
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.execute("RESET MASTER")
            cursor.execute("SET sql_log_bin = 0")
            cursor.execute(f"CREATE DATABASE {mariadb.name}")
            cursor.execute("SET GLOBAL gtid_slave_pos = %s", [start])
            cursor.execute(
                "CHANGE MASTER TO master_host = %s, master_port = %s, master_user = %s, master_password = %s, "
                "master_use_gtid = slave_pos",
                [primary.host, primary.port, primary.user, primary.password],
            )
            cursor.execute("START SLAVE")
        log = capture(replica).log
        [fault] = wait_until(log.server_faults, "the replica to run")
        assert "log_slave_updates = ON" in fault.fix

        server.logs_replicated = True
        server.restart()
        mariadb.execute("CREATE TABLE t (id int)")
        before = capture(mariadb, "t")
        mariadb.execute("INSERT INTO t VALUES (1)")
        assert before.changes() == [("+", 1)]
        mariadb.execute("ALTER TABLE t ADD n int; INSERT INTO t VALUES (2, 2)")
        assert replica.value("SELECT MASTER_GTID_WAIT(%s, 60)", [mariadb.value("SELECT @@gtid_binlog_pos")]) == 0
        replica.execute("STOP SLAVE; INSERT INTO t VALUES (3, 3)")

        after = capture(replica)
        after.tables, after.point = before.tables, before.point
        assert after.changes() == [("+", 2, 2), ("+", 3, 3)]
        replica.execute("INSERT INTO t VALUES (4, 4)")
        assert after.changes() == [("+", 4, 4)]
