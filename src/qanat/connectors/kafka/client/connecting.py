"""Makes librdkafka's clients."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from qanat.connectors.kafka.client.errors import Troubles, error_in, translated
from qanat.connectors.kafka.client.properties import ClientSettings
from qanat.model.errors import JobError

ClientT = TypeVar("ClientT")
Config = Mapping[str, Any]

_COMMON = {"client.id": "qanat", "socket.keepalive.enable": True, "socket.nagle.disable": True, "log_level": 0}
_CONSUMER = {
    "isolation.level": "read_committed",
    "queued.max.messages.kbytes": 16 << 10,
    "fetch.queue.backoff.ms": 10,  # By default a full queue stops fetching for a second.
    "fetch.wait.max.ms": 100,
}
_PRODUCER = {
    "partitioner": "murmur2_random",  # Java's.
    "queue.buffering.max.kbytes": 32 << 10,
    "message.max.bytes": 1 << 20,
}
_DELIVERY_MS = 120_000


def new_admin(settings: ClientSettings, troubles: Troubles, may_create_topics: bool = False) -> AdminClient:
    return _new(AdminClient, settings, troubles, {}, {"allow.auto.create.topics": may_create_topics})


def new_consumer(settings: ClientSettings, troubles: Troubles, group: str, fixed: Config | None = None) -> Consumer:
    """It never joins `group`, and commits nothing by itself."""
    ours = {
        "group.id": group,
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "enable.partition.eof": True,
        "auto.offset.reset": "error",
        "allow.auto.create.topics": False,
    }
    return _new(Consumer, settings, troubles, _CONSUMER | settings.consumer, ours | dict(fixed or {}))


def new_producer(
    settings: ClientSettings, troubles: Troubles, on_failure: Callable[..., None], transactional_id: str | None
) -> Producer:
    config: dict[str, Any] = _PRODUCER | producer_settings(settings, transactional_id)
    # A message that the buffer could never hold would wait for room for ever.
    buffer = "queue.buffering.max.kbytes"
    config[buffer] = max(int(config[buffer]), int(config["message.max.bytes"]) // 1024 + 1)
    fixed = {"delivery.report.only.error": True, "on_delivery": on_failure}
    if transactional_id and (timeout := settings.common.get("socket.timeout.ms")):
        fixed["socket.timeout.ms"] = min(int(timeout), settings.transaction_ms)  # Java allows more.
    return _new(Producer, settings, troubles, config, fixed)


def producer_settings(settings: ClientSettings, transactional_id: str | None) -> dict[str, Any]:
    given = settings.producer
    config: dict[str, Any] = {"message.timeout.ms": _DELIVERY_MS, **given}
    in_flight = "max.in.flight.requests.per.connection"
    if transactional_id:
        timeout = settings.transaction_ms
        config = {name: value for name, value in config.items() if name not in ("acks", "retries", in_flight)}
        return config | {
            "transactional.id": transactional_id,
            "enable.idempotence": True,
            "transaction.timeout.ms": timeout,
            "message.timeout.ms": min(int(config["message.timeout.ms"]), timeout),
        }
    # As in Java, a setting that rules idempotence out turns it off.
    rules_it_out = given.get("acks") in ("0", "1") or given.get("retries") == "0" or int(given.get(in_flight, 1)) > 5
    if rules_it_out or given.get("enable.idempotence", "").lower() == "false":
        return {in_flight: 1, **config, "enable.idempotence": False}  # Or a retry could change the order.
    return config | {"enable.idempotence": True}


def _tls(settings: ClientSettings) -> dict[str, str]:
    if not settings.common.get("security.protocol", "").upper().endswith("SSL"):
        return {}
    from qanat.connectors.kafka.client.stores import tls_settings  # It is slow to load.

    return tls_settings(settings.stores)


def _new(
    kind: Callable[[dict[str, Any]], ClientT], settings: ClientSettings, troubles: Troubles, own: Config, fixed: Config
) -> ClientT:
    config = {
        **_COMMON,
        **own,
        **_tls(settings),
        **settings.common,
        **fixed,
        "bootstrap.servers": settings.servers,
        "enable.metrics.push": False,
        "error_cb": troubles,
    }
    try:
        return kind(config)
    except KafkaException as exception:
        error = translated(error_in(exception))
        raise JobError(error.cause, at="kafka.config", fix=error.fix) from None
    except (TypeError, ValueError) as error:
        raise JobError(str(error), at="kafka.config", fix="correct or remove that property") from None
