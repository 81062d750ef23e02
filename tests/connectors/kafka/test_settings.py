"""`kafka.config`, and the options that can be judged without a broker."""

import hashlib
import socket
import ssl
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from operator import xor

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
    pkcs12,
)
from pydantic import ValidationError

from qanat.connectors.kafka.client.cluster import Cluster
from qanat.connectors.kafka.client.connecting import new_consumer, new_producer, producer_settings
from qanat.connectors.kafka.client.errors import Troubles
from qanat.connectors.kafka.client.stores import tls_settings
from qanat.connectors.kafka.sink.options import KafkaSinkOptions
from qanat.connectors.kafka.source.options import KafkaSourceOptions
from qanat.model.errors import JobError, TransientError
from tests.support.certificates import issue_certificates
from tests.support.waiting import wait_until

BASE = {"bootstrap.servers": "127.0.0.1:9", "topic": "t"}
SCRAM = r'org.apache.kafka.common.security.scram.ScramLoginModule required username="ann" password="s3;c \"ret";'


def options_of(config, servers=BASE["bootstrap.servers"]):
    return KafkaSourceOptions.model_validate({**BASE, "bootstrap.servers": servers, "kafka.config": config})


def sasl(mechanism, jaas, **more):
    return {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism, "sasl.jaas.config": jaas, **more}


def test_a_jaas_entry_gives_the_login_and_its_password_is_a_secret_in_either_spelling():
    options = options_of(
        {"security": {"protocol": "SASL_SSL"}, "sasl": {"mechanism": "scram-sha-512", "jaas.config": SCRAM}}
    )

    assert options.client.common == {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.username": "ann",
        "sasl.password": 's3;c "ret',
    }
    assert set(options.secrets()) == {SCRAM, 's3;c "ret', r"s3;c \"ret"}


def test_kerberos_and_oauth_are_mapped():
    kerberos = 'com.sun.Krb5LoginModule required useKeyTab=true keyTab="/k.keytab" principal="a@B";'
    oauth = "x.OAuthBearerLoginModule required clientId='id' clientSecret='hush' extension_pool='p';"
    url = {"sasl.oauthbearer.token.endpoint.url": "http://127.0.0.1:9/token"}

    assert options_of(sasl("GSSAPI", kerberos)).client.common.items() >= {
        ("sasl.kerberos.keytab", "/k.keytab"),
        ("sasl.kerberos.principal", "a@B"),
    }
    options = options_of(sasl("OAUTHBEARER", oauth, **url))
    assert options.client.common.items() >= {
        ("sasl.oauthbearer.method", "oidc"),
        ("sasl.oauthbearer.client.secret", "hush"),
        ("sasl.oauthbearer.extensions", "pool=p"),
    }
    assert "hush" in options.secrets()


def test_librdkafka_accepts_every_property_that_is_passed_on(kafka):
    numbers = """connections.max.idle.ms metadata.max.age.ms reconnect.backoff.ms reconnect.backoff.max.ms
        retry.backoff.ms retry.backoff.max.ms socket.connection.setup.timeout.ms request.timeout.ms fetch.min.bytes
        max.partition.fetch.bytes fetch.max.wait.ms batch.size retries delivery.timeout.ms max.request.size
        buffer.memory"""
    config = dict.fromkeys(numbers.split(), 2000) | {
        "client.rack": "a",
        "client.dns.lookup": "use_all_dns_ips",
        "send.buffer.bytes": -1,
        "receive.buffer.bytes": 65536,
        "fetch.max.bytes": 52_428_800,
        "isolation.level": "READ_UNCOMMITTED",
        "check.crcs": True,
        "acks": "all",
        "linger.ms": 1,
        "compression.type": "zstd",
        "transaction.timeout.ms": 1500,
        "ssl.endpoint.identification.algorithm": "",
        "librdkafka.broker.address.family": "v4",
    }
    options, troubles = options_of(config, kafka.servers), Troubles(kafka.servers)

    consumer = new_consumer(options.client, troubles, "g")
    clients = [consumer, *(new_producer(options.client, troubles, print, name) for name in (None, kafka.name()))]

    assert options.warnings() == []
    assert all(client.list_topics(timeout=30).brokers for client in clients)
    consumer.close()
    with pytest.raises(JobError, match=r'kafka.config: No such configuration property: "nonsense"'):
        Cluster(options_of({"librdkafka.nonsense": 1}, kafka.servers).client)


def test_order_is_kept_where_a_setting_rules_idempotence_out():
    assert producer_settings(options_of({}).client, None)["enable.idempotence"] is True
    weaker = producer_settings(options_of({"acks": 1}).client, None)
    assert (weaker["enable.idempotence"], weaker["max.in.flight.requests.per.connection"]) == (False, 1)


def test_a_property_that_is_unknown_or_not_obeyed_is_a_warning():
    found = options_of({"linger.m": 1, "enable.auto.commit": True, "session.timeout.ms": 1}).warnings()

    assert [warning.path for warning in found] == [("kafka.config", "linger.m"), ("kafka.config", "enable.auto.commit")]
    assert "'linger.ms'" in found[0].fix


@pytest.mark.parametrize(
    ("model", "given", "words"),
    [
        (KafkaSourceOptions, {"bootstrap.servers": "nowhere"}, "a host and a port"),
        (KafkaSourceOptions, {"topic": None}, "either a topic or tables_configs"),
        (KafkaSourceOptions, {"topic": " , "}, "needs a topic"),
        (KafkaSourceOptions, {"topic": "a.*"}, "is no topic"),
        (KafkaSourceOptions, {"topic": "a(", "pattern": True}, "not a regular expression"),
        (KafkaSourceOptions, {"topic": None, "tables_configs": [{"topic": "a"}] * 2}, "two tables are named"),
        (KafkaSourceOptions, {"start_mode": "timestamp"}, "needs start_mode.timestamp"),
        (KafkaSourceOptions, {"start_mode": "specific_offsets", "start_mode.offsets": {"t": 1}}, "no partition and"),
        (KafkaSourceOptions, {"start_mode": "specific_offsets", "start_mode.offsets": {"u-0": 1}}, "'u' is not read"),
        (KafkaSourceOptions, {"format": "protobuf"}, "needs protobuf_schema"),
        (KafkaSourceOptions, {"kafka.config": {"linger.ms": "soon"}}, "whole number"),
        (KafkaSourceOptions, {"kafka.config": sasl("PLAIN", "password=hush")}, "not one login module"),
        (KafkaSourceOptions, {"kafka.config": sasl("PLAIN", "x.PlainLoginModule required;")}, "username and a pass"),
        (KafkaSourceOptions, {"kafka.config": sasl("AWS_MSK_IAM", "x.IAMLoginModule required;")}, "Java code"),
        (KafkaSinkOptions, {"kafka.config": {"partitioner.class": "my.Own"}}, "Java code"),
        (KafkaSinkOptions, {"topic": None}, "needs a topic"),
        (KafkaSinkOptions, {"partition": 0, "partition_key_fields": ["id"]}, "excludes"),
    ],
)
def test_options_that_cannot_work_are_refused(model, given, words):
    with pytest.raises(ValidationError, match=words) as refusal:
        model.model_validate(BASE | given)

    assert "hush" not in str(refusal.value)


def test_the_options_load_no_driver():
    modules = "qanat.connectors.kafka.source.options, qanat.connectors.kafka.sink.options"
    code = f"import sys, {modules}; print(*sorted({{'confluent_kafka', 'pyarrow', 'fastavro'}} & sys.modules.keys()))"

    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def jks_of(certificate, key=None):
    """A store of one entry."""

    def sized(data, size=4):
        return len(data).to_bytes(size) + data

    def der(tag, data):
        return bytes([tag, 0x82]) + sized(data, 2)

    def digest(data):
        return hashlib.sha1("hush".encode("utf-16-be") + data).digest()

    entry = sized(b"X.509", 2) + sized(certificate.public_bytes(Encoding.DER))
    if key:
        plain, links = key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()), [b"s" * 20]
        while 20 * len(links) < 20 + len(plain):
            links.append(digest(links[-1]))
        protected = links[0] + bytes(map(xor, plain, b"".join(links[1:]))) + digest(plain)
        algorithm = bytes.fromhex("300e060a2b060104012a021101010500")
        entry = sized(der(0x30, algorithm + der(0x04, protected))) + (1).to_bytes(4) + entry
    body = struct.pack(">4I", 0xFEEDFEED, 2, 1, 1 if key else 2) + sized(b"own", 2) + bytes(8) + entry
    return body + digest(b"Mighty Aphrodite" + body)


@pytest.fixture
def pki(tmp_path):
    """An authority, and a key with its certificate: as PEM files, and as stores whose password is `hush`."""
    ca, certificate, key = (tmp_path / name for name in ("ca.pem", "own.pem", "key.pem"))
    issue_certificates(ca, certificate, key)
    authority, own = (x509.load_pem_x509_certificate(path.read_bytes()) for path in (ca, certificate))
    private, locked = load_pem_private_key(key.read_bytes(), None), BestAvailableEncryption(b"hush")
    (tmp_path / "trust.p12").write_bytes(pkcs12.serialize_key_and_certificates(None, None, None, [authority], locked))
    (tmp_path / "own.p12").write_bytes(pkcs12.serialize_key_and_certificates(b"own", private, own, None, locked))
    (tmp_path / "trust.jks").write_bytes(jks_of(authority))
    (tmp_path / "own.jks").write_bytes(jks_of(own, private))
    return tmp_path


@pytest.fixture
def tls_listener(pki):
    """Demands a client's certificate, notes whose it is, and hangs up. Gives its port and those notes."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pki / "ca.pem")
    context.load_cert_chain(pki / "own.pem", pki / "key.pem")
    context.verify_mode, clients = ssl.CERT_REQUIRED, []

    def serve():
        with suppress(OSError):
            while connection := listener.accept()[0]:
                with suppress(OSError), context.wrap_socket(connection, server_side=True) as secured:
                    clients.append(secured.getpeercert()["subjectAltName"])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1], clients
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("kind", ["p12", "jks", "PEM on one line", "another host"])
def test_stores_make_a_mutual_tls_handshake_and_a_wrong_host_name_is_refused(pki, tls_listener, kind):
    (port, clients), ending = tls_listener, "jks" if kind == "jks" else "p12"
    stores = {
        **{f"ssl.{store}.password": "hush" for store in ("truststore", "keystore")},
        "ssl.truststore.location": pki / f"trust.{ending}",
        "ssl.keystore.location": pki / f"own.{ending}",
    }
    if kind == "PEM on one line":
        files = {"truststore.certificates": "ca", "keystore.certificate.chain": "own", "keystore.key": "key"}
        stores = {f"ssl.{name}": (pki / f"{file}.pem").read_text().replace("\n", " ") for name, file in files.items()}
    config = {"security.protocol": "SSL", "default.api.timeout.ms": 500, "librdkafka.broker.address.family": "v4"}
    cluster = Cluster(
        options_of(config | stores, f"{'127.0.0.1' if kind == 'another host' else 'localhost'}:{port}").client
    )

    def outcome():
        try:
            cluster.topics()
        except TransientError:
            return clients
        except JobError as error:
            return error.fix

    expected = "host name" if kind == "another host" else (("DNS", "localhost"),)
    assert expected in wait_until(outcome, "a handshake")


def test_a_store_that_cannot_be_read_is_named_with_its_fix(pki):
    (pki / "old.jceks").write_bytes(b"\xce\xce\xce\xce\0\0\0\2")
    for name, words in (
        ("old.jceks", "keytool -importkeystore"),
        ("trust.p12", "password is wrong"),
        ("none", "be read"),
    ):
        with pytest.raises(JobError, match=words):
            tls_settings({"ssl.truststore.location": str(pki / name)})
    with pytest.raises(JobError, match="password is wrong"):
        tls_settings({"ssl.truststore.location": str(pki / "trust.jks"), "ssl.truststore.password": "other"})
    with pytest.raises(JobError, match="holds no private key"):
        tls_settings({"ssl.keystore.location": str(pki / "own.pem")})


def test_a_login_that_the_broker_refuses_is_named_and_not_tried_again(kafka):
    if not kafka.is_mock:
        pytest.skip("it needs a listener that takes no logins")

    with pytest.raises(JobError, match=r"(?s)SASL.*correct sasl\.jaas\.config"):
        Cluster(options_of(sasl("SCRAM-SHA-512", SCRAM), kafka.servers).client).topics()
