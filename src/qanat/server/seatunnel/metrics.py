"""Prometheus metrics: those of SeaTunnel's that mean something here, and our own."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import anyio
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.openmetrics import exposition as openmetrics_format

from qanat.control.loops import LoopState
from qanat.model.progress import Lag
from qanat.model.records import RunKind, RunState, StopKind
from qanat.server.calling import Desk, TheDesk
from qanat.server.seatunnel.cluster import live_nodes, live_workers
from qanat.server.seatunnel.shapes import text_forms
from qanat.server.tls.certificate import Certificate
from qanat.service.node import Node
from qanat.service.why import scene_of
from qanat.store.database import StoreUnavailable
from qanat.store.lags import Behind, streams_behind
from qanat.store.vitals import failures_since, longest_wait_began_at, vitals_of

router = APIRouter()

_STORE_SECONDS = 5
"""Half of what Prometheus waits by default."""
_RECENT_SECONDS = 15 * 60


@dataclass(frozen=True)
class _Scrape:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


@router.get("/metrics", response_class=Response, responses=text_forms("text/plain"))
async def metrics(request: Request, desk: TheDesk) -> Response:
    """In Prometheus's text format. While the store is down, `qanat_store_up` is 0 and its series are absent."""
    return Response(generate_latest(await _scrape(request, desk)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/openmetrics", response_class=Response, responses=text_forms("application/openmetrics-text"))
async def openmetrics(request: Request, desk: TheDesk) -> Response:
    """The same in the OpenMetrics format."""
    text = openmetrics_format.generate_latest(await _scrape(request, desk))  # type: ignore[no-untyped-call]
    return Response(text, media_type=openmetrics_format.CONTENT_TYPE_LATEST)


async def _scrape(request: Request, desk: Desk) -> _Scrape:
    stored: list[Metric] = []
    with anyio.move_on_after(_STORE_SECONDS), suppress(StoreUnavailable):
        stored = await desk.read(lambda: list(_from_the_store(desk.node)))
    is_up = _gauge("qanat_store_up", "1 if the store answered this scrape.", bool(stored))
    families = [is_up, *stored, *_of_this_server(desk.node, request.state.certificate), *PROCESS_COLLECTOR.collect()]
    for family in families:
        for sample in family.samples:
            sample.labels["cluster"] = desk.settings.cluster_name  # SeaTunnel's dashboards select by it.
    return _Scrape(families)


def _of_this_server(node: Node, certificate: Certificate | None) -> Iterator[Metric]:
    health = node.health()
    yield _gauge("cluster_time", "This server's clock, in milliseconds.", round(time.time() * 1000))
    yield _gauges("node_state", "1 if this server is healthy.", "address", {node.worker.name: health.is_healthy})
    yield _gauge("qanat_leader", "1 if this server leads.", health.term is not None)
    yield _gauge("qanat_draining", "1 if this server is shutting down.", health.is_draining)
    yield _gauge(
        "qanat_dask_trouble", "1 if launches cannot go through Dask, and are slower.", bool(health.dask_trouble)
    )
    turning = {loop.name: loop.state is LoopState.OK for loop in health.loops}
    yield _gauges("qanat_loop_up", "1 if the loop turns.", "loop", turning)
    ages = {loop.name: loop.seconds_since_turn for loop in health.loops}
    yield _gauges("qanat_loop_age_seconds", "Time since the loop last turned.", "loop", ages)
    if certificate:
        expires_at = certificate.expires_at.timestamp()
        yield _gauge("qanat_certificate_expiry_timestamp_seconds", "When its HTTPS certificate expires.", expires_at)


def _from_the_store(node: Node) -> Iterator[Metric]:
    store, now = node.store, time.time()
    scene = scene_of(store, now)
    room, lead, tally = scene.room, store.leader.read(), store.history.tally()
    nodes, cancelling = live_nodes(room), store.history.tally_stopping()[StopKind.CANCEL]
    jobs = {
        **dict.fromkeys(("created", "scheduled", "failing"), 0),  # No job is ever in these states.
        "pending": tally[RunState.PENDING],
        "running": max(tally[RunState.RUNNING] - cancelling, 0),
        "cancelling": cancelling,
        "canceled": tally[RunState.CANCELED],
        "failed": tally[RunState.FAILED],
        "finished": tally[RunState.FINISHED],
    }
    yield _gauges("job_count", "Jobs in the history and the queue, by state.", "type", jobs)
    yield _gauge("node_count", "Live servers and workers.", len(nodes))
    leaders = {each.name: 1 for each in nodes if each.id == lead.worker}
    yield _gauges("cluster_info", "Names the server that leads.", "master", leaders)
    name, slots = node.worker.name, node.worker.slots
    running = sum(attempt.worker == node.worker.id for attempt in room.holds)
    yield _gauges("job_thread_pool_activeCount", "Tasks on this server.", "address", {name: running})
    if slots is not None:
        yield _gauges("job_thread_pool_maximumPoolSize", "This server's slots.", "address", {name: slots})

    yield _gauge("qanat_has_leader", "1 if any server leads.", scene.has_leader)
    yield _gauge("qanat_leader_term", "Rises with each change of leader.", lead.term)
    yield _gauge("qanat_queue_length", "Jobs that have not started.", tally[RunState.PENDING])
    yield _gauge("qanat_queue_limit", "The length at which submissions are refused.", room.policy.queue_limit)
    yield _gauge("qanat_slots", "Fixed slots on live nodes.", sum(each.slots or 0 for each in nodes))
    yield _gauge("qanat_slots_used", "Running tasks on all nodes.", len(room.holds))
    workers = [each for each in live_workers(room) if not each.is_draining]
    yield _gauge("qanat_workers", "Live nodes that take tasks.", len(workers))
    yield _gauge("qanat_slots_free", "On those nodes. Dynamic slots are infinite.", sum(map(room.free_slots, workers)))
    waited = max(now - (longest_wait_began_at(store.database) or now), 0)
    yield _gauge("qanat_queue_wait_seconds", "The longest that a job or step has now waited to start.", waited)
    kinds = (RunKind.JOB, RunKind.WORKFLOW)
    failures = {kind.value: failures_since(store.database, kind, now - _RECENT_SECONDS) for kind in kinds}
    yield _gauges("qanat_recent_failures", "Runs that have failed in the last 15 minutes.", "kind", failures)

    vitals = vitals_of(store.database)
    lag = 0 if vitals.next_tick is None else max(now - vitals.next_tick, 0)
    yield _gauge("qanat_schedule_lag_seconds", "The age of the oldest tick that has no run yet.", lag)
    yield _gauge("qanat_serial_queue_length", "Workflows' runs that wait for their turn.", vitals.runs_in_line)
    yield _gauge("qanat_pool_queue_length", "Steps that wait for a place in a pool.", vitals.steps_in_line)
    yield _gauge("qanat_alerts_unsent", "Alerts that are still to be sent.", vitals.unsent_alerts)
    yield from _lags(streams_behind(store.database), now)


def _lags(streams: Sequence[Behind], now: float) -> Iterator[Metric]:
    amounts: dict[str, Callable[[Lag], float | None]] = {
        "seconds": lambda lag: max(now - lag.as_of, 0),
        "bytes": lambda lag: lag.bytes,
        "messages": lambda lag: lag.messages,
    }
    for unit, amount in amounts.items():
        meaning = f"How far a stream's targets are behind its sources, in {unit}."
        family = GaugeMetricFamily(f"qanat_stream_lag_{unit}", meaning, labels=["job_id", "job_name"])
        for stream in streams:
            if (value := amount(stream.lag)) is not None:
                family.add_metric([str(stream.run.job_id), stream.run.name], value)
        yield family


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(name, meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for labelled, value in values.items():
        family.add_metric([labelled], value)
    return family
