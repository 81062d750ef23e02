import http.client
import json
import logging
import re
import resource
import socket
import ssl
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest

from qanat.cli.client import client_of_environment
from qanat.model.credentials import Credentials
from qanat.model.errors import ConfigError, QanatError, TransientError
from qanat.server.listening import Listener, warn_of_plain_text
from qanat.server.settings import ServerSettings
from qanat.service.node_settings import NodeSettings
from tests.server.tls.material import Material
from tests.support.api import fake_job
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until


@pytest.fixture
def ask(monkeypatch):
    """The cluster's name as a client gets it under these variables, or else an error that it would not retry."""

    def ask(url, **variables):
        with monkeypatch.context() as patch:
            for name, value in {"SERVER": url, **variables}.items():
                patch.setenv(f"QANAT_{name}", str(value))
            try:
                return client_of_environment().server()["cluster_name"]
            except TransientError:
                raise
            except QanatError as error:
                return str(error)

    return ask


def urls_of(api):
    return re.search(r"listening on (.*), with", api.process.err)[1].split(" and ")


def plain(url):
    return url.replace("https:", "http:")


def test_a_server_with_pem_files_speaks_https_to_those_who_trust_it(qanat, serve, material, ask, tmp_path):
    qanat.env["QANAT_TLS_CA"] = str(material.ca)
    (qanat.folder / "seatunnel.yaml").write_text("seatunnel.engine.http.enable-http: true")
    (qanat.folder / "hazelcast.yaml").write_text("network.port: 0")
    api = serve(*material.flags, "--config", "seatunnel.yaml")
    url, member = urls_of(api)
    assert re.fullmatch(r"https://localhost:\d+", url)

    qanat.env["QANAT_SERVER"] = url
    assert qanat("submit", qanat.job(*(fake_job()[part] for part in ("source", "sink"))), "--wait").code == 0
    [log] = api.get("/logs", format="json").ok()
    assert log["logLink"].startswith(f"{url}/logs/job-")
    assert "Strict-Transport-Security" in api.get("/health").headers

    assert ask(member, TLS_CA=material.ca) == ask(plain(member)) == "seatunnel"
    assert "this port speaks HTTPS" in ask(plain(url))
    assert "set QANAT_TLS_CA" in ask(url)
    assert "a name that its certificate has" in ask(url.replace("localhost", "127.0.0.1"), TLS_CA=material.ca)
    assert ask(f"{url.replace('localhost', '127.0.0.1')},{url}", TLS_CA=material.ca) == "seatunnel"
    assert ask(url, TLS_CA=tmp_path / "none").startswith("QANAT_TLS_CA: cannot read")
    assert ask(url, TLS_CERT=material.ca, TLS_KEY=material.key).startswith("QANAT_TLS_CERT and QANAT_TLS_KEY: the key")

    Material(material.ca.parent)
    wait_until(lambda: ask(url, TLS_CA=material.ca) == "seatunnel", "the renewed certificate")
    assert api.terminate().code == 0


def test_seatunnels_stores_open_both_ports_and_ask_callers_for_certificates(qanat, serve, material, ask, tmp_path):
    keys = {"enable-http": True, "port": 0, "enable-https": True, "key-manager-password": PASSWORD}
    keys |= {"key-store-path": str(material.key_store), "key-store-password": PASSWORD}
    keys |= {"trust-store-path": str(material.trust_store), "trust-store-password": PASSWORD}
    (qanat.folder / "seatunnel.yaml").write_text(json.dumps({"seatunnel": {"engine": {"http": keys}}}))
    (qanat.folder / "hazelcast.yaml").write_text("network.port: 0")
    api = serve("--host", "localhost", "--config", "seatunnel.yaml")
    url, http_url, member = urls_of(api)
    stranger = Material(tmp_path / "stranger")

    for each in (url, member):
        assert ask(each, TLS_CA=material.ca, TLS_CERT=material.cert, TLS_KEY=material.key) == "seatunnel"
        assert "refused this client (certificate required)" in ask(each, TLS_CA=material.ca)
        assert "refused this client" in ask(each, TLS_CA=material.ca, TLS_CERT=stranger.cert, TLS_KEY=stranger.key)
        assert "this port speaks HTTPS" in ask(plain(each))
    assert ask(http_url) == "seatunnel"
    assert "does not speak HTTPS" in ask(http_url.replace("http:", "https:"))
    assert f"callers need no client certificate on {http_url};" in api.process.err

    qanat.env |= {"QANAT_SERVER": url, "QANAT_TLS_CA": str(material.ca)}
    large = qanat.job(*(fake_job()[part] for part in ("source", "sink")), {"note": "x" * 3_000_000})
    assert "set QANAT_TLS_CERT" in qanat("submit", large, timeout=20).err

    (qanat.folder / "client.yaml").write_text(f"network: {{ssl.enabled: true, cluster-members: [{member[8:]}]}}")
    qanat.module = "qanat.cli.seatunnel"
    qanat.env |= {"QANAT_SERVER": "", "HAZELCAST_CLIENT_CONFIG": "client.yaml"}
    qanat.env |= {"QANAT_TLS_CERT": str(material.cert), "QANAT_TLS_KEY": str(material.key)}
    assert json.loads(qanat("seatunnel.sh", "bin/seatunnel.sh", "--list").out) == []


def test_callers_who_stall_at_any_stage_make_way_and_leave_no_trace(qanat, serve, material):
    qanat.env["QANAT_TLS_CA"] = str(material.ca)
    api, context = serve(*material.flags), material.client_context()
    resource.prlimit(api.process.pid, resource.RLIMIT_NOFILE, (128, 128))
    address = ("localhost", urlsplit(api.url).port)

    with ExitStack() as stack:
        for words in [b"", b"\x16\x03\x01", b"\x16nonsense" * 9, b"GET / HT"] * 50:
            stack.enter_context(socket.create_connection(address, 20)).sendall(words)
        for words in [b"GET / HT", b"GET /health HTTP/1.0\r\n\r\n"] * 100:
            raw = socket.create_connection(address, 20)
            stack.enter_context(context.wrap_socket(raw, server_hostname="localhost")).sendall(words)

        assert api.get("/api/jobs").status == 200
        assert api.process.processes()[0].num_fds() < 100
        assert api.terminate().code == 0
    assert not re.search("WARNING (?!this server gives up the lead)|ERROR", api.process.err)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_1_2_is_the_oldest_that_is_spoken(serve, material):
    port, context = urlsplit(serve(*material.flags).url).port, material.client_context()
    context.set_ciphers("DEFAULT:@SECLEVEL=0")

    def connect(version):
        context.minimum_version = context.maximum_version = version
        with closing(http.client.HTTPSConnection("localhost", port, context=context)) as connection:
            connection.connect()
            return connection.sock.version()

    assert connect(ssl.TLSVersion.TLSv1_2) == "TLSv1.2"
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        connect(ssl.TLSVersion.TLSv1_1)


@pytest.mark.parametrize(
    ("host", "is_tls", "credentials", "has_tokens", "is_warned"),
    [
        ("0.0.0.0", False, Credentials("a", "b"), False, True),
        ("0.0.0.0", False, None, True, True),
        ("0.0.0.0", False, None, False, False),
        ("0.0.0.0", True, None, True, False),
        ("127.0.0.1", False, None, True, False),
    ],
)
def test_credentials_that_would_cross_a_network_unencrypted_are_warned_of(
    caplog, host, is_tls, credentials, has_tokens, is_warned
):
    settings = ServerSettings(NodeSettings(host=host), credentials=credentials)

    with caplog.at_level(logging.WARNING):
        warn_of_plain_text(settings, [Listener(None, "http://node:8080", is_tls)], has_tokens)

    assert ("unencrypted" in caplog.text) == is_warned


def test_the_member_port_takes_plain_http_from_no_other_machine():
    member = Listener(None, "https://node:5801", is_tls=True, is_plain_on_loopback=True)

    assert list(filter(member.takes_plain_from, ["127.0.0.1", "10.0.0.5", "::1", "fd00::5"])) == ["127.0.0.1", "::1"]


def test_a_token_that_no_header_can_carry_is_refused_unquoted(monkeypatch):
    monkeypatch.setenv("QANAT_SERVER", "http://localhost:1")
    monkeypatch.setenv("QANAT_TOKEN", f"{PASSWORD}\nUse it as")

    with pytest.raises(ConfigError, match="QANAT_TOKEN") as refusal:
        client_of_environment()

    assert PASSWORD not in str(refusal.value)
