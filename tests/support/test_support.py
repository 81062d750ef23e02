"""The promises that other tests rely on."""

import os
import signal
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

import psutil
import psycopg
import pymysql
import pytest

from tests.support.cli import TRACEBACK, Qanat, Running
from tests.support.processes import is_alive
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

DRIVER_ERRORS = (psycopg.Error, pymysql.Error)


@pytest.fixture
def start_python(tmp_path):
    started = []

    def start(*args):
        root = Path(__file__).parents[2]
        started.append(Running([sys.executable, *args], cwd=root, env=os.environ, output_stem=tmp_path / "python"))
        return started[-1]

    yield start
    for running in started:
        running.kill_all()


def test_every_database_takes_the_same_calls(database):
    table = database.quote('5% "of` it')
    database.execute(f"CREATE TABLE {table} (id int, name varchar(9)); INSERT INTO {table} VALUES (1, 'a')")
    database.insert('5% "of` it', [(2, "😀"), (3, None)])

    assert database.rows(f"SELECT * FROM {table} ORDER BY id") == [(1, "a"), (2, "😀"), (3, None)]
    assert database.value("SELECT %s", ["50%"]) == "50%"


def test_an_error_in_a_later_statement_is_raised(server_database):
    with pytest.raises(DRIVER_ERRORS, match="absent"):
        server_database.execute("SELECT 1; SELECT * FROM absent")


def test_a_wrong_password_is_refused(server_database):
    with pytest.raises(DRIVER_ERRORS, match="password"):
        server_database.connect(password="wrong")


def test_a_limited_account_has_only_its_grants(server_database):
    server_database.execute("CREATE TABLE a (id int); CREATE TABLE b (id int)")
    limited = server_database.create_user("SELECT", "INSERT ON a", password="o'x\\")

    limited.insert("a", [(1,)])
    assert limited.value("SELECT count(*) FROM b") == 0
    with pytest.raises(DRIVER_ERRORS, match="denied"):
        limited.insert("b", [(1,)])


def test_the_certificate_is_valid_for_localhost_alone(server_database):
    ca_file = str(server_database.server.ca_file)
    if server_database.kind == "postgres":
        verify = {"sslmode": "verify-full", "sslrootcert": ca_file}
    else:
        verify = {"ssl_ca": ca_file, "ssl_verify_cert": True, "ssl_verify_identity": True}

    server_database.connect(host="localhost", **verify).close()
    with pytest.raises(DRIVER_ERRORS, match="certificate"):
        server_database.connect(**verify)


def test_a_server_keeps_daylight_saving_time(server_database):
    def offset(moment):
        if server_database.kind == "postgres":
            return server_database.value("SELECT %s::timestamptz", [moment]).utcoffset()
        return moment - server_database.value("SELECT CONVERT_TZ(%s, @@time_zone, '+00:00')", [moment])

    assert offset(datetime(2024, 1, 1)) != offset(datetime(2024, 7, 1))


def test_a_restart_keeps_exactly_what_was_committed(server_database):
    server_database.execute("CREATE TABLE t (id int)")
    with closing(server_database.connect(autocommit=False)) as unfinished:
        unfinished.cursor().execute("INSERT INTO t VALUES (1)")
        server_database.insert("t", [(2,)])
        server_database.server.restart()

    assert server_database.rows("SELECT id FROM t") == [(2,)]


def test_a_global_variable_is_put_back(mariadb):
    with mariadb.server.global_variable("local_infile", 0):
        assert mariadb.value("SELECT @@local_infile") == 0
    assert mariadb.value("SELECT @@local_infile") == 1


@pytest.mark.usefixtures("postgres")  # Skips where it is not installed.
def test_a_server_and_its_folder_go_when_their_owner_is_killed(start_python):
    owner = start_python("-m", "tests.support.serve", "postgres")
    wait_until(lambda: "Stop with" in owner.out, "the server to start")
    folder = Path(owner.out.split("CA: ")[1].splitlines()[0]).parent
    processes = owner.processes()

    owner.send_signal(signal.SIGKILL)

    wait_until(lambda: not any(map(is_alive, processes)), "the server to stop")
    assert not folder.exists()


def test_an_orphan_is_listed_and_killed(start_python):
    running = start_python("-c", "import subprocess; print(subprocess.Popen(['sleep', '600']).pid)")
    orphan = psutil.Process(int(running.wait().out))

    assert running.processes() == [orphan]
    running.kill_all()
    assert not is_alive(orphan)


PROBE = """
import atexit, os, signal, sys
atexit.register(print, "tidied up")
print(sys.argv, os.getcwd(), sorted(os.environ.items()), os.getsid(0) == os.getpid(), repr(sys.stdin.read()))
print(os.listdir("/proc/self/fd"), [signal.getsignal(number) for number in signal.valid_signals()], file=sys.stderr)
sys.exit(3)
"""


def test_a_forked_command_finds_and_leaves_what_a_new_interpreter_does(tmp_path, warm_python):
    (tmp_path / "probe.py").write_text(PROBE)
    with closing(Qanat(tmp_path)) as qanat:
        qanat.module = "probe"
        qanat.env["ADDED"] = "数据"
        cold = qanat("a b", "")
        qanat.warm = warm_python

        assert qanat("a b", "") == cold
    assert (cold.code, cold.out.endswith("tidied up\n")) == (3, True)


@pytest.mark.parametrize(("env", "is_forked"), [({}, True), ({"PYTHONUTF8": "1"}, False), ({"TZ": "UTC-3"}, False)])
def test_a_command_is_forked_unless_it_has_a_variable_that_is_read_at_the_start(tmp_path, warm_python, env, is_forked):
    (tmp_path / "probe.py").write_text("import os, sys; print('qanat' in sys.modules, flush=True); os.kill(0, 9)")
    with closing(Qanat(tmp_path, warm_python)) as qanat:
        qanat.module = "probe"
        qanat.env |= env

        result = qanat()

    assert (result.code, result.out) == (-signal.SIGKILL, f"{is_forked}\n")


@pytest.mark.parametrize("forbidden", [TRACEBACK, PASSWORD])
def test_a_traceback_or_password_in_the_output_fails_the_test(start_python, forbidden):
    with pytest.raises(AssertionError, match="qanat printed"):
        start_python("-c", f"print({forbidden!r})").wait()
