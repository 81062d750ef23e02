"""Everything that needs attention, the worst first, with the reasons that `qanat why` gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from qanat.control.explaining import Scene, Wait
from qanat.control.loops import LoopHealth
from qanat.control.workflows.facts import Facts
from qanat.model.errors import UnknownJob
from qanat.model.records import SERVERS, Run, RunKind
from qanat.service.answers import explained
from qanat.service.attention.cluster import concerns_of_cluster
from qanat.service.attention.concern import RECENT_SECONDS, Kind, OfCluster, OfRuns
from qanat.service.attention.suspects import Suspects, suspects
from qanat.service.status import job_of
from qanat.service.why import Why, job_waits, names_of_holders, scene_of, why
from qanat.service.workflows.waits import waits_of_step
from qanat.store.mishaps import Mishaps
from qanat.store.opening import Store
from qanat.store.sealing import only_looking
from qanat.store.troubles import Sign

_MOST_OF_A_KIND = 5
_MOST_OTHERS = 3


@dataclass(frozen=True)
class Attention:
    concerns: list[OfCluster | OfRuns]
    left_out: Counter[Kind]
    """How many more runs have a trouble of each kind."""
    failures_known_since: float | None
    """Set if earlier ones were too many to look at."""


def attention(store: Store, facts: Facts, scene: Scene, loops: Sequence[LoopHealth]) -> Attention:
    concerns: list[OfCluster | OfRuns] = [*concerns_of_cluster(store, scene, loops)]
    told: Counter[Kind] = Counter()
    left_out: Counter[Kind] = Counter()
    for each in suspects(store, scene):
        if told[each.kind] == _MOST_OF_A_KIND:
            left_out[each.kind] += each.count
            continue
        told[each.kind] += 1
        with suppress(UnknownJob), only_looking():  # It may have expired this moment.
            concern = _explained(store, facts, scene, each)
            if concern.run.kind is not RunKind.PREVIEW or concern.count > 1:  # It soon ends, and its author sees why.
                concerns.append(concern)
    known_since = Mishaps(store.database).failures_known_since(scene.now - RECENT_SECONDS)
    return Attention(sorted(concerns, key=lambda concern: concern.kind), left_out, known_since)


def _explained(store: Store, facts: Facts, scene: Scene, group: Suspects) -> OfRuns:
    sign, *others = group.signs
    if (run := store.runs.get(sign.run_id)) is None:
        raise UnknownJob("the job's history has just expired")
    found = Why(run, _waits(store, facts, scene, run, sign)) if run.state.is_live else why(store, run.id, scene.now)
    if group.kind is Kind.RETRYING:
        is_told = any(wait.what.startswith("it failed") for wait in found.waits)
        cause = None if is_told else f"its last try failed: {sign.words}".partition("\n")[0]
        found = replace(found, cause=cause, fix="read its log, and mend that before its retries are spent")
    if group.kind is Kind.BEHIND:
        fix = "see its plots of rate and lag; a slow target or too little parallelism is the usual reason"
        found = replace(found, cause="it delivers changes later than its source makes them", fix=fix)
    above = _workflow_run_of(store, run, group, found.waits)
    return OfRuns(
        group.kind,
        group.key,
        run,
        explained(found, scene.now),
        sign.since,
        group.count,
        group.is_count_capped,
        job_of(above, scene.now) if above else None,
        tuple(other for each in others[:_MOST_OTHERS] if (other := store.runs.get(each.run_id))),
        next((wait.lack for wait in found.waits if wait.lack), None),
        names_of_holders(store, found.waits),
    )


def _waits(store: Store, facts: Facts, scene: Scene, run: Run, sign: Sign) -> tuple[Wait, ...]:
    """Without the tasks that are at work, unless all are."""
    scene = scene if run.owner == SERVERS else scene_of(store, scene.now, run.owner)
    if run.kind is RunKind.WORKFLOW:
        waits = waits_of_step(store, facts, store.courses.view(run.id), sign.step, scene)
    else:
        waits = job_waits(store, store.runs.view(run.id), scene)
    return tuple(wait for wait in waits if not wait.is_working) or tuple(waits[:1])


def _workflow_run_of(store: Store, run: Run, group: Suspects, waits: Sequence[Wait]) -> Run | None:
    """For a blocked backfill, the run that has to be recovered."""
    if group.kind is Kind.BLOCKED and run.kind is RunKind.WORKFLOW:
        holders = (store.runs.find_any(job_id) for wait in waits for job_id in wait.blocking_job_ids)
        run = next((holder for holder in holders if holder and not holder.state.is_live), run)
    while parent := store.runs.parent_of(run):
        run = parent
    return run if run.kind is RunKind.WORKFLOW else None
