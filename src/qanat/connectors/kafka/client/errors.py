"""librdkafka's errors as ours: which may pass, and what to do about the rest."""

from __future__ import annotations

from confluent_kafka import KafkaError, KafkaException

from qanat.model.errors import JobError, QanatError, TransientError

MISSING = (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC)
_GRANTS = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "--operation Describe and --operation Read or Write, with --topic",
    KafkaError.GROUP_AUTHORIZATION_FAILED: "--operation Read --group, with the name in consumer.group",
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: "--operation Write --resource-pattern-type prefixed "
    "--transactional-id, with the text of transaction_prefix",
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: "--operation IdempotentWrite --cluster",
}
_LOGIN = "correct sasl.jaas.config and sasl.mechanism in kafka.config"
_SIZE = "raise max.request.size in kafka.config, and the topic's max.message.bytes"
_FIXES = {
    **{code: f"grant it with kafka-acls.sh --add --allow-principal, {grant}" for code, grant in _GRANTS.items()},
    **dict.fromkeys(MISSING, "correct the name, or create it with kafka-topics.sh --create"),
    KafkaError._AUTHENTICATION: _LOGIN,
    KafkaError.SASL_AUTHENTICATION_FAILED: _LOGIN,
    KafkaError.UNSUPPORTED_SASL_MECHANISM: _LOGIN,
    KafkaError.MSG_SIZE_TOO_LARGE: _SIZE,
    KafkaError.RECORD_LIST_TOO_LARGE: _SIZE,
    KafkaError._UNKNOWN_PARTITION: "choose a partition that the topic has",
    KafkaError.TOPIC_EXCEPTION: "correct the topic's name",
    KafkaError.INVALID_RECORD: "if the topic is compacted, give each message a key with partition_key_fields",
    KafkaError.INVALID_TIMESTAMP: "widen the topic's bounds on timestamps",
    KafkaError.INVALID_TRANSACTION_TIMEOUT: "lower transaction.timeout.ms in kafka.config to the brokers' "
    "transaction.max.timeout.ms",
    KafkaError._INVALID_ARG: "correct kafka.config",
    KafkaError._UNSUPPORTED_FEATURE: "use newer brokers",
    KafkaError._BAD_COMPRESSION: "start a new run past this offset, with start_mode = specific_offsets",
}
_TRUST = "correct ssl.truststore.location in kafka.config, and use the host name that the broker's certificate has"
_NO_KERBEROS = (
    "its wheels leave Kerberos out: install librdkafka with Cyrus SASL, "
    "then run: pip install --force-reinstall --no-binary confluent-kafka confluent-kafka"
)


def error_in(exception: KafkaException) -> KafkaError:
    error: KafkaError = exception.args[0]
    return error


def translated(error: KafkaError, at: str | None = None) -> QanatError:
    cause = error.str()
    if "No provider for SASL mechanism GSSAPI" in cause:
        return JobError("this build of confluent-kafka cannot log in with GSSAPI", at=at, fix=_NO_KERBEROS)
    if error.code() == KafkaError._SSL and "certificate" in cause:
        return JobError(cause, at=at, fix=_TRUST)
    if fix := _FIXES.get(error.code()):
        return JobError(cause, at=at, fix=fix)
    return TransientError(cause, at=at)


class Troubles:
    """A client's `error_cb`. A call that fails says only that it timed out, and these say why."""

    def __init__(self, servers: str) -> None:
        self._servers = servers
        self.last: KafkaError | None = None
        self.are_all_down = False

    def __call__(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.are_all_down = True
        elif not self.is_lasting:
            self.last = error

    @property
    def is_lasting(self) -> bool:
        return self.last is not None and isinstance(translated(self.last), JobError)

    def forget(self) -> None:
        self.last, self.are_all_down = None, False

    def explain(self, error: KafkaError, at: str | None) -> QanatError:
        own = translated(error, at)
        if isinstance(own, JobError):
            return own
        if self.last is not None and self.is_lasting:
            return translated(self.last, f"Kafka at {self._servers}")
        if self.last is None:
            return TransientError(f"Kafka at {self._servers}: {own.cause}", at=at)
        fix = "check that the brokers run and can be reached, and that security.protocol is the listener's"
        return TransientError(f"Kafka at {self._servers}: {own.cause}; {self.last.str()}", at=at, fix=fix)
