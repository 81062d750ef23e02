"""`kafka.config`: the Java client's properties in librdkafka's words. Pure, so that a check needs no driver."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from qanat.connectors.kafka.client import reach, security
from qanat.connectors.options import OptionError
from qanat.model.suggestions import did_you_mean

NATIVE_PREFIX = "librdkafka."
_PATIENCE_SECONDS = 30.0
_TRANSACTION_MS = 900_000
"""The most that brokers allow by default."""


def _same(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


_COMMON = {
    **_same("""client.id client.rack client.dns.lookup connections.max.idle.ms metadata.max.age.ms
        reconnect.backoff.ms reconnect.backoff.max.ms retry.backoff.ms retry.backoff.max.ms
        socket.connection.setup.timeout.ms security.protocol sasl.mechanism sasl.username sasl.password
        sasl.kerberos.service.name sasl.kerberos.min.time.before.relogin sasl.oauthbearer.token.endpoint.url
        sasl.oauthbearer.scope ssl.endpoint.identification.algorithm ssl.ca.location"""),
    "sasl.mechanisms": "sasl.mechanism",
    "send.buffer.bytes": "socket.send.buffer.bytes",
    "receive.buffer.bytes": "socket.receive.buffer.bytes",
    "request.timeout.ms": "socket.timeout.ms",
    "sasl.oauthbearer.client.credentials.client.id": "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.credentials.client.secret": "sasl.oauthbearer.client.secret",
}
_CONSUMER = {
    **_same("isolation.level check.crcs fetch.min.bytes fetch.max.bytes max.partition.fetch.bytes"),
    "fetch.max.wait.ms": "fetch.wait.max.ms",
}
_PRODUCER = {
    **_same("""acks batch.size linger.ms compression.type enable.idempotence retries
        max.in.flight.requests.per.connection transaction.timeout.ms"""),
    "delivery.timeout.ms": "message.timeout.ms",
    "max.request.size": "message.max.bytes",
    "buffer.memory": "queue.buffering.max.kbytes",
}
_STORES = _same("""ssl.truststore.location ssl.truststore.password ssl.truststore.certificates ssl.keystore.location
    ssl.keystore.password ssl.keystore.key ssl.keystore.certificate.chain ssl.key.password""")
_OURS = _same("auto.offset.reset max.poll.records default.api.timeout.ms max.block.ms")
_HARMLESS = _same("""session.timeout.ms heartbeat.interval.ms max.poll.interval.ms partition.assignment.strategy
    group.instance.id group.protocol auto.commit.interval.ms exclude.internal.topics allow.auto.create.topics
    key.serializer value.serializer key.deserializer value.deserializer metadata.max.idle.ms enable.metrics.push
    socket.connection.setup.timeout.max.ms ssl.truststore.type ssl.keystore.type ssl.protocol""")
_IGNORED = {
    "bootstrap.servers": "the option bootstrap.servers names the brokers",
    "group.id": "the option consumer.group names the group",
    "transactional.id": "each task has its own, which starts with transaction_prefix",
    "enable.auto.commit": "offsets are committed only after a checkpoint",
    "ssl.enabled.protocols": "OpenSSL chooses the version of TLS",
    "ssl.cipher.suites": f"OpenSSL has other names for ciphers, which {NATIVE_PREFIX}ssl.cipher.suites takes",
    "java.security.krb5.conf": "the worker's environment variable KRB5_CONFIG names that file",
    "metric.reporters": "it names Java code",
}
_JAVA_CODE = _same("""partitioner.class interceptor.classes sasl.client.callback.handler.class sasl.login.class
    sasl.login.callback.handler.class ssl.engine.factory.class""")
_BUILT_IN = ("DefaultPartitioner", "OAuthBearerLoginCallbackHandler")
_CHOICES = {
    "auto.offset.reset": ("earliest", "latest", "none"),
    "isolation.level": ("read_committed", "read_uncommitted"),
    "acks": ("all", "-1", "0", "1"),
    "compression.type": ("none", "gzip", "snappy", "lz4", "zstd"),
}


@dataclass
class ClientSettings:
    servers: str
    common: dict[str, str] = field(default_factory=dict, repr=False)
    consumer: dict[str, str] = field(default_factory=dict)
    producer: dict[str, str] = field(default_factory=dict)
    stores: dict[str, str] = field(default_factory=dict, repr=False)
    """Java's TLS stores, which are read where the job runs."""
    ours: dict[str, str] = field(default_factory=dict)
    """What the connector itself acts on."""
    warnings: list[OptionError] = field(default_factory=list)

    @property
    def patience_seconds(self) -> float:
        """How long the cluster may fail to answer."""
        written = self.ours.get("default.api.timeout.ms") or self.ours.get("max.block.ms")
        return max(int(written) / 1000, 0.1) if written else _PATIENCE_SECONDS

    @property
    def transaction_ms(self) -> int:
        return int(self.producer.get("transaction.timeout.ms", _TRANSACTION_MS))


def translate(servers: str, java: Mapping[str, str]) -> ClientSettings:
    settings = ClientSettings(servers)
    groups = (
        (_COMMON, settings.common),
        (_CONSUMER, settings.consumer),
        (_PRODUCER, settings.producer),
        (_STORES, settings.stores),
        (_OURS, settings.ours),
    )
    for name, value in java.items():
        for names, group in groups:
            if name in names:
                group[names[name]] = _native_value(name, value)
                break
        else:
            settings.common |= _other(name, value, settings.warnings)
    if security.JAAS in java and not java.get("security.protocol", "").upper().startswith("SASL"):
        fix = "set security.protocol to SASL_SSL or SASL_PLAINTEXT"
        settings.warnings.append(OptionError(f"{security.JAAS} is not used", security.JAAS, fix=fix))
    settings.common = security.completed(settings.common)
    for name, value in settings.common.items():
        if cause := reach.why_unsafe(name, value):
            raise OptionError(cause, as_written(name, java), fix="remove it, or give a plain value")
    return settings


def as_written(native: str, java: Mapping[str, str]) -> str:
    """The key that gave a property its value."""
    return next((name for name in (NATIVE_PREFIX + native, native) if name in java), security.JAAS)


def _native_value(name: str, value: str) -> str:
    if name in _CHOICES:
        if value.lower() not in _CHOICES[name]:
            raise OptionError(f"{name} must be one of {', '.join(_CHOICES[name])}", name)
        return value.lower()
    if name.endswith((".ms", ".bytes", ".size", ".memory", ".records", ".connection", "retries")):
        if not (value.isascii() and value.removeprefix("-").isdigit() and len(value) < 20):
            raise OptionError(f"{name} must be a whole number", name)
        # Java's -1 and librdkafka's 0 both leave the choice to the system.
        return str(max(int(value), 0) // (1024 if name == "buffer.memory" else 1))
    if name == "ssl.endpoint.identification.algorithm":
        return value.lower() or "none"
    return value


def _other(name: str, value: str, warnings: list[OptionError]) -> dict[str, str]:
    if name == security.JAAS:
        return security.login_settings(value)
    if name.startswith(NATIVE_PREFIX):
        return {name.removeprefix(NATIVE_PREFIX): value}
    if name in _JAVA_CODE:
        if value and not value.endswith(_BUILT_IN):
            cause = f"{name} names Java code, which Qanat cannot run"
            raise OptionError(cause, name, fix="remove it, if the job can do without", lacking=f"Kafka's {name}")
    elif name in _IGNORED:
        if (name, value.lower()) != ("enable.auto.commit", "false"):
            warnings.append(OptionError(f"{name} is ignored: {_IGNORED[name]}", name))
    elif name not in _HARMLESS:
        known = [*_COMMON, *_CONSUMER, *_PRODUCER, *_STORES, *_OURS, *_HARMLESS, security.JAAS]
        fix = did_you_mean(name, known) or f"if it is one of librdkafka's, write {NATIVE_PREFIX}{name}"
        warnings.append(OptionError(f"the client property {name!r} is not known, and is ignored", name, fix=fix))
    return {}
