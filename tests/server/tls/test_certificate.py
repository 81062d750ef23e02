import logging
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat

from qanat.cli.server import Flags, settings_from
from qanat.model.errors import ConfigError
from qanat.server.config.files import Files
from qanat.server.tls.certificate import Certificate
from qanat.server.tls.reading import read_identity
from qanat.server.tls.settings import JavaStore, PemFiles, TlsSettings
from tests.server.tls.material import Material
from tests.support.servers import PASSWORD


def refusal_of(own, trusted=None):
    with pytest.raises(ConfigError) as refusal:
        Certificate(TlsSettings(own, trusted))
    assert refusal.value.at
    assert refusal.value.fix
    assert PASSWORD not in str(refusal.value)
    return str(refusal.value)


def test_pem_files_that_cannot_serve_are_refused_with_the_cause(material, tmp_path):
    locked = BestAvailableEncryption(PASSWORD.encode())
    (encrypted := tmp_path / "k").write_bytes(material.private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, locked))

    assert "No such file" in refusal_of(PemFiles(tmp_path / "none", material.key))
    assert "Is a directory" in refusal_of(PemFiles(material.cert, tmp_path))
    assert "no readable PEM certificate" in refusal_of(PemFiles(material.key, material.cert))
    assert "no readable PEM private key" in refusal_of(PemFiles(material.cert, material.cert))
    assert "not the key of the certificate" in refusal_of(PemFiles(material.ca, material.key))
    assert "the key is encrypted" in refusal_of(PemFiles(material.cert, encrypted))


@pytest.mark.parametrize(("days", "words"), [(400, "expired on"), (-2, "not valid before")])
def test_a_certificate_is_refused_outside_its_time(material, days, words):
    with pytest.raises(ConfigError, match=words):
        read_identity(PemFiles(material.cert, material.key), datetime.now(UTC) + timedelta(days=days))


def test_stores_that_cannot_serve_are_refused_with_the_cause(material, tmp_path):
    (jks := tmp_path / "old store.jks").write_bytes(b"\xfe\xed\xfe\xed\0\0\0\2")
    pem = PemFiles(material.cert, material.key)

    assert "correct key-store-password" in refusal_of(JavaStore("key-store", material.key_store, PASSWORD + "x"))
    assert "no private key" in refusal_of(JavaStore("key-store", material.trust_store, PASSWORD))
    assert "qanat.tls-cert" in refusal_of(JavaStore("key-store", material.cert))
    assert f"keytool -importkeystore -srckeystore '{jks}'" in refusal_of(JavaStore("key-store", jks, PASSWORD))
    assert "set trust-store-path to a PKCS#12 copy" in refusal_of(pem, JavaStore("trust-store", jks))
    assert "correct trust-store-password" in refusal_of(pem, JavaStore("trust-store", material.trust_store))


def test_one_file_may_hold_everything_in_any_order_as_windows_saves_it(material, tmp_path):
    text = "Bag Attributes\n".join(path.read_text() for path in (material.ca, material.key, material.cert))
    (both := tmp_path / "both.pem").write_text(text, "utf-8-sig", newline="\r\n")

    chain = read_identity(PemFiles(both, both), datetime.now(UTC)).chain

    assert [each.subject.rfc4514_string() for each in chain] == ["CN=localhost", "CN=Qanat test authority"]


def test_the_key_of_a_store_reaches_the_disk_only_encrypted_and_leaves_it(material, monkeypatch):
    written, load = {}, ssl.SSLContext.load_cert_chain

    def noting(context, name, password):
        written[Path(name)] = Path(name).read_text()
        load(context, name, password=password)

    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", noting)
    context = Certificate(TlsSettings(JavaStore("key-store", material.key_store, PASSWORD))).context

    [(path, text)] = written.items()
    assert (text.count("PRIVATE KEY"), text.count("ENCRYPTED PRIVATE KEY"), path.exists()) == (2, 2, False)
    assert context.minimum_version is ssl.TLSVersion.TLSv1_2


def test_a_broken_renewal_keeps_the_old_certificate_and_is_told_once(material, caplog):
    certificate = Certificate(TlsSettings(PemFiles(material.cert, material.key)))
    first = certificate.context

    def follow():
        for _ in range(4):
            certificate.follow_its_files()
        return certificate.context

    assert follow() is first
    material.cert.write_text("half")
    assert follow() is first
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    Material(material.cert.parent)
    assert follow() is not first


@pytest.fixture
def settings(tmp_path, monkeypatch):
    for name in ("HAZELCAST_CONFIG", "QANAT_AUTH", "QANAT_STORE"):
        monkeypatch.delenv(name, raising=False)

    def read(http="", own="", member="", **flags):
        (tmp_path / "seatunnel.yaml").write_text(f"seatunnel.engine.http: {{{http}}}\nqanat: {{{own}}}")
        (tmp_path / "hazelcast.yaml").write_text(member)
        return settings_from(Files.beside(tmp_path / "seatunnel.yaml"), Flags(**flags))

    return read


def test_with_https_a_plain_port_is_open_only_where_that_is_asked_for(settings):
    def ports(*arguments, **flags):
        found = settings(*arguments, **flags)
        assert found.tls
        return found.port, found.plain_port

    https = "enable-https: true, key-store-path: k"
    assert ports(https) == ports(f"{https}, port: 80") == (8443, None)
    assert ports(f"{https}, https-port: 443, enable-http: true") == (443, 8080)
    assert ports(f"{https}, enable-http: true", port=9) == (9, 8080)
    assert ports("enable-http: true, port: 81", "tls-cert: c, tls-key: k") == (81, None)
    assert ports("enable-https: true", tls_cert=Path("c"), tls_key=Path("k")) == (8443, None)


def test_half_a_setting_is_refused_rather_than_served_as_plain_http(settings):
    for words, arguments in {
        "qanat.tls-cert needs qanat.tls-key": {"own": "tls-cert: c"},
        "--tls-key: it needs --tls-cert": {"tls_key": Path("k")},
        "network.ssl.enabled needs a certificate": {"member": "network: {ssl: {enabled: true}}"},
        "a port of its own": {"http": "enable-https: true, key-store-path: k, enable-http: true, port: 8443"},
        "variables are not filled in": {"http": "enable-https: true, key-store-path: '${HOME}/k'"},
    }.items():
        with pytest.raises(ConfigError, match=words):
            settings(**arguments)
