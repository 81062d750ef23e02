"""URL parameters, TLS, deadlines, and which failures are worth a retry."""

import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from qanat.connectors.jdbc.errors import MissingDatabase
from qanat.connectors.jdbc.mysql import wire
from qanat.model.errors import JobError, TransientError
from tests.connectors.jdbc.mysql.helpers import create, given, read_query, session_of, write_by
from tests.support import direct
from tests.support.certificates import issue_certificates
from tests.support.databases import create_database
from tests.support.mysql_server import MariaDbServer

VERIFY_CA = [
    "sslMode=VERIFY_CA&trustCertificateKeyStoreUrl=file:{ca}",
    "useSSL=true&verifyServerCertificate=true&trustCertificateKeyStoreUrl=file://{ca}",
    "sslMode=verify-ca&serverSslCert={ca}",
    "sslMode=verify-ca&serverSslCert={pem}",
    "useSsl=true&disableSslHostnameVerification=true&serverSslCert={ca}",
]
VERIFY_IDENTITY = [
    "sslMode=VERIFY_IDENTITY&trustCertificateKeyStoreUrl=file:{ca}",
    "sslMode=verify-full&serverSslCert={ca}",
    "sslMode=VERIFY_FULL&serverSslCert={ca}",
    "useSsl=true&serverSslCert={ca}",
]
REQUIRED = ["sslMode=REQUIRED", "useSSL=true&requireSSL=true", "sslMode=trust", "useSsl=true&trustServerCertificate"]
PREFERRED = ["", "sslMode=PREFERRED", "useSSL=true"]
DISABLED = ["sslMode=DISABLED", "sslMode=disable", "useSSL=false"]


def is_encrypted(database, parameters, host=None, ca=None):
    ca = ca or database.server.ca_file
    url = f"{database.url_with(host=host)}?{parameters.format(ca=ca, pem=quote(ca.read_text()))}"
    # Under MariaDB's scheme, Connector/J's `useSSL` would mean more.
    with session_of(database, url=url.replace("jdbc:mariadb:", "jdbc:mysql:")) as session:
        return bool(session.query("SHOW STATUS LIKE 'Ssl_cipher'")[0][1])


@pytest.fixture
def own_socket():
    """Bound on loopback, so connections are refused until it listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


def url_of(bound, parameters=""):
    return f"jdbc:mysql://127.0.0.1:{bound.getsockname()[1]}/shop?{parameters}"


def test_each_tls_mode_encrypts_as_it_says(db):
    for parameters in PREFERRED + REQUIRED + VERIFY_CA:
        assert is_encrypted(db, parameters), parameters
    for parameters in VERIFY_IDENTITY:
        assert is_encrypted(db, parameters, "localhost"), parameters
    for parameters in DISABLED:
        assert not is_encrypted(db, parameters), parameters


def test_a_wrong_authority_or_host_is_refused_and_not_retried(db, tmp_path):
    issue_certificates(tmp_path / "ca.pem", tmp_path / "certificate.pem", tmp_path / "key.pem")
    for parameters in [*VERIFY_CA, *VERIFY_IDENTITY, "useSsl=true", "sslMode=VERIFY_CA"]:
        with pytest.raises(JobError, match="certificate verify failed"):
            is_encrypted(db, parameters, "localhost", tmp_path / "ca.pem")
    for parameters in VERIFY_IDENTITY:
        with pytest.raises(JobError, match="mismatch"):
            is_encrypted(db, parameters)


def test_a_server_without_tls_is_used_only_if_tls_is_optional():
    with MariaDbServer(tls=False) as server:
        database = create_database(server)
        for parameters in PREFERRED:
            assert not is_encrypted(database, parameters)
        for parameters in REQUIRED + VERIFY_CA + VERIFY_IDENTITY:
            with pytest.raises(JobError, match="SSL is required"):
                is_encrypted(database, parameters)


@pytest.mark.parametrize("content", [None, b"\xfe\xed\xfe\xed"], ids=["missing", "java key store"])
def test_an_unreadable_authority_is_named(db, tmp_path, content):
    if content:
        (tmp_path / "ca").write_bytes(content)
    with pytest.raises(JobError, match=r"cannot read \S+/ca as PEM"):
        session_of(db, url=db.url_with(sslMode="VERIFY_CA", serverSslCert=tmp_path / "ca"))


def test_an_account_that_requires_tls_gets_it_by_default(db):
    account = db.create_user("SELECT")
    db.execute(f"ALTER USER {account.user} REQUIRE SSL")
    assert is_encrypted(account, "")
    with pytest.raises(JobError, match="Access denied"):
        is_encrypted(account, "useSSL=false")


@pytest.mark.parametrize("parameters", ["useSSL=false", "sslMode=REQUIRED"])
def test_a_password_may_hold_any_characters(db, parameters):
    account = db.create_user("SELECT", password="pä密😀 '&%")
    assert is_encrypted(account, parameters) == (parameters != "useSSL=false")


def test_mistakes_in_the_job_are_named_and_not_retried(db):
    with pytest.raises(JobError, match="Access denied"):
        session_of(db, password="wrong")
    with pytest.raises(MissingDatabase, match="Unknown database"):
        session_of(db, url=f"{db.url}_missing")
    for name in ("connectionCollation", "sessionVariables"):
        with pytest.raises(JobError, match="nonsense"):
            session_of(db, url=db.url_with(**{name: "nonsense" if name == "connectionCollation" else "nonsense=1"}))
    with session_of(db) as session, pytest.raises(JobError, match="not valid Unicode"):
        session.query("SELECT '\ud800'")


def test_a_refused_port_is_retried(db, own_socket):
    with pytest.raises(TransientError, match="refused"):
        session_of(db, url=url_of(own_socket))


@pytest.mark.timeout(20)
def test_connect_timeout_ends_the_wait_for_a_silent_listener(mariadb, own_socket):
    own_socket.listen()
    with pytest.raises(TransientError, match="timed out"):
        session_of(mariadb, url=url_of(own_socket, "connectTimeout=200"))


@pytest.mark.parametrize("greeting", [b"\3\0\0\0abc", b"\0\0\0\0", b"\1\0\0\0\xff", b"\5\0\0\7hello", b"HTTP/1.1 400"])
def test_another_protocols_greeting_is_one_of_our_errors(mariadb, own_socket, greeting):
    def greet():
        with own_socket.accept()[0] as peer:
            peer.sendall(greeting)

    own_socket.listen()
    with ThreadPoolExecutor() as pool, pytest.raises((JobError, TransientError), match="cannot connect"):  # noqa: PT012
        pool.submit(greet)
        session_of(mariadb, url=url_of(own_socket))


def test_the_first_host_that_answers_is_used(db, own_socket):
    url = db.url.replace("//", f"//127.0.0.1:{own_socket.getsockname()[1]},")
    assert direct.rows_of(read_query(db, "SELECT 1 AS one", url=url)[1]) == [(1,)]


@pytest.mark.parametrize("first_rows", ["", "SELECT REPEAT('x', 99999) UNION ALL "], ids=["at once", "in mid-stream"])
def test_socket_timeout_ends_the_wait_for_a_silent_query(db, first_rows):
    with db.connect() as holder:
        holder.cursor().execute("SELECT GET_LOCK(DATABASE(), 0)")
        with pytest.raises(TransientError, match="timed out"):
            read_query(db, f"{first_rows}SELECT GET_LOCK(DATABASE(), 60)", url=db.url_with(socketTimeout=500))


def test_a_query_may_take_longer_than_connecting_may(db):
    with session_of(db, url=db.url_with(connectTimeout=5000)) as session:
        assert wire.socket_of(session.connection).gettimeout() is None


def test_session_variables_are_set_and_cannot_garble_text(db):
    variables = "div_precision_increment=7;@tag='a;b',character_set_results=latin1"
    with session_of(db, url=db.url_with(sessionVariables=variables)) as session:
        assert session.query("SELECT @@div_precision_increment, @tag, '中'") == [(7, "a;b", "中")]


def test_keep_alives_are_on(db):
    with session_of(db) as session:
        own = wire.socket_of(session.connection)
        assert own.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert own.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 30


def test_a_lost_connection_is_retried_and_never_silently_replaced(db):
    with session_of(db) as session:
        db.execute(f"KILL {session.connection.thread_id()}")
        for _ in range(2):
            with pytest.raises(TransientError):
                session.query("SELECT 1")


def test_a_commit_does_not_end_the_connection_on_a_server_that_would(db):
    create(db, "b", ["int"])
    with db.server.global_variable("completion_type", "RELEASE"):
        write_by("load data", db, "b", given("int", 5))
    assert db.rows("SELECT * FROM b") == [(0, 5)]
