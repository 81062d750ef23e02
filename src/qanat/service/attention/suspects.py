"""Which runs are in trouble, gathered by their trouble. Finding them is cheap, and explaining one is not."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from qanat.control.explaining import Scene, for_room
from qanat.model.records import SERVERS
from qanat.model.workflows import BACKFILL, POOL, ResourceKind
from qanat.service.attention.concern import RECENT_SECONDS, Kind
from qanat.store.mishaps import Mishaps
from qanat.store.opening import Store
from qanat.store.troubles import MOST_COUNTED, Line, Sign, Troubles

STALL_SECONDS = 60
LONG_SECONDS = 300
"""For a wait that will end by itself, and for a stream's lag."""
_MOST_LINES = 20
_ENDS = (Kind.FAILED, Kind.UNSETTLED)
_NUMBER = re.compile(r"\d{5,}|:\d+:\d+")
"""Ids, and places in a file, in which two reports of the same trouble differ."""


@dataclass(frozen=True)
class Suspects:
    kind: Kind
    key: str
    signs: tuple[Sign, ...]
    """The first stands for all. A line has no others."""
    count: int
    is_count_capped: bool = False


def suspects(store: Store, scene: Scene) -> list[Suspects]:
    """The worst first. A run that has two troubles counts for the worse."""
    troubles, mishaps, now = Troubles(store.database), Mishaps(store.database), scene.now
    lines = [*_in_lanes(store, troubles, scene), *_in_lines(store, troubles, now)]
    signs = {
        Kind.STALLED: troubles.stalled(now - STALL_SECONDS),
        Kind.FAILED: mishaps.failures(now - RECENT_SECONDS),
        Kind.UNSETTLED: mishaps.unsettled(now - RECENT_SECONDS),
        Kind.RETRYING: troubles.retrying(now - STALL_SECONDS),
        Kind.BEHIND: troubles.behind(now - LONG_SECONDS),
        Kind.WAITING: troubles.watching(now - LONG_SECONDS),
    }
    found, taken = lines, {each.signs[0].run_id for each in lines if each.kind is Kind.BLOCKED}
    for kind, its in signs.items():
        found += gathered(kind, (sign for sign in its if sign.run_id not in taken))
        taken |= {sign.run_id for sign in its}
    return sorted(found, key=lambda each: (each.kind, _age_rank(each.kind, each.signs[0])))


def gathered(kind: Kind, signs: Iterable[Sign]) -> Iterator[Suspects]:
    by_run: dict[str, Sign] = {}
    for sign in sorted(signs, key=partial(_age_rank, kind)):
        by_run.setdefault(sign.run_id, sign)
    alike: dict[str, list[Sign]] = defaultdict(list)
    for sign in by_run.values():
        first_line = (sign.words or "").partition("\n")[0]
        alike[sign.run_id if kind is Kind.BEHIND else _NUMBER.sub("", first_line)].append(sign)
    for key, its in alike.items():
        yield Suspects(kind, key, tuple(its), len(its))


def _age_rank(kind: Kind, sign: Sign) -> tuple[float, str]:
    """The latest end comes first, and the longest wait."""
    return -sign.since if kind in _ENDS else sign.since, sign.run_id


def _in_lanes(store: Store, troubles: Troubles, scene: Scene) -> Iterable[Suspects]:
    long_ago = scene.now - LONG_SECONDS
    oldest = {sign.words: sign for sign in reversed(troubles.longest_queued(long_ago))}
    heads = sorted(((head, head.turn) for head in store.queue.heads(SERVERS)), key=lambda pair: pair[1].since)
    alike: dict[str, Suspects] = {}
    for head, turn in heads[: 2 * _MOST_LINES]:
        demands = (turn.demand, *turn.others)
        hopeless = next((d for d in demands if scene.room.obstacle(d) and not scene.room.will_clear(d)), None)
        if not hopeless and turn.since >= long_ago and head.lane not in oldest:
            continue
        kind = Kind.BLOCKED if hopeless else Kind.WAITING
        sign = Sign(head.run_id, turn.since, None) if hopeless or head.lane not in oldest else oldest[head.lane]
        length, what = troubles.length_of_lane(head.lane), for_room(hopeless or turn.demand, scene).what
        same = alike.get(what, Suspects(kind, head.lane, (sign,), 0))
        alike[what] = replace(
            same, count=same.count + length, is_count_capped=same.is_count_capped or length == MOST_COUNTED
        )
    return alike.values()


def _in_lines(store: Store, troubles: Troubles, now: float) -> Iterator[Suspects]:
    def of(kind: Kind, lines: list[Line], line: Line, first: Callable[[str], Sign | None]) -> Iterator[Suspects]:
        if sign := first(line.key):
            is_capped = sum(each.length for each in lines) == MOST_COUNTED
            yield Suspects(kind, line.key, (sign._replace(since=line.since),), line.length, is_capped)

    names, gates = troubles.lines_of_names(), troubles.lines_at_gates()
    for line in [line for line in names if line.since < now - LONG_SECONDS][:_MOST_LINES]:
        yield from of(Kind.WAITING, names, line, troubles.first_of_name)
    shut = _shut_gates(store) if gates else set()
    for line in [line for line in gates if line.key in shut][:_MOST_LINES]:
        yield from of(Kind.BLOCKED, gates, line, troubles.first_at_gate)
    # The dates of a backfill are meant to wait for each other.
    slow = [line for line in gates if line.since < now - LONG_SECONDS and not line.key.startswith(BACKFILL)]
    for line in [line for line in slow if line.key not in shut][:_MOST_LINES]:
        yield from of(Kind.WAITING, gates, line, troubles.first_at_gate)


def _shut_gates(store: Store) -> set[str]:
    pools = store.resources.all(ResourceKind.POOL)
    return {*store.tickets.held_by_ended_runs(), *(POOL + name for name, pool in pools.items() if not pool["size"])}
