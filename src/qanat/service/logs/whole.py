"""A run's whole log: the part in each home, and what the store keeps in place of those that cannot be had."""

from __future__ import annotations

import heapq
import logging
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from http.client import HTTPResponse
from typing import Any

from qanat.executors.run_log import stamped
from qanat.model.home import Home
from qanat.model.records import Run, Worker
from qanat.service.logs.own import own_lines
from qanat.service.logs.peers import NO_ANSWER, Answers, Peers
from qanat.service.logs.port import RUNS
from qanat.service.logs.scanning import time_of
from qanat.store.opening import Store
from qanat.store.traces import Traces, traces_of

_EVENT_LIMIT = 1000
_BLOCK_BYTES = 256 * 2**10


@dataclass(frozen=True)
class WholeLog:
    """Making one asks the store, and opening it asks the other nodes."""

    home: Home
    run_id: str
    traces: Traces
    peers: Peers
    events: str
    has_run: bool

    @classmethod
    def of(cls, store: Store, home: Home, run: Run) -> WholeLog:
        traces = traces_of(store.database, run)
        peers = Peers.of(store, home, traces.homes)
        return cls(home, run.id, traces, peers, _events_as_log(store, run), run.started_at is not None)

    def open(self) -> Iterator[bytes]:
        """Lines in order of time. One tells of each part that is missing."""
        if not self.has_run:
            return iter(_lines_of(self.events))
        answers = self.peers.ask(f"{RUNS}/{self.run_id}", lambda reply: reply)
        parts = {node.home_id: _lines_from(node, reply) for node, reply in answers.given}
        if own := own_lines(self.home, self.run_id):
            parts[self.home.read_id()] = own
        stored = self.tails_beside(parts)
        if self.lacks_decisions(parts):
            stored.append(self.events)
        warnings = map(_warning, self.gaps_beside(parts, answers))
        return heapq.merge(*parts.values(), *map(_lines_of, (*stored, *warnings)), key=time_of)

    def gaps_beside(self, home_ids: Collection[str], answers: Answers[Any]) -> list[str]:
        """Here and below, `home_ids` are those whose parts have been had."""
        explained = {*home_ids, *(node.home_id for node in answers.missing)}
        return answers.gaps + [
            f"no running node has the log that {name} wrote; the last lines of attempts that failed there are shown"
            for home_id, name in self.traces.homes.items()
            if home_id not in explained
        ]

    def tails_beside(self, home_ids: Collection[str]) -> list[str]:
        return [tail for home_id, tail in self.traces.tails if home_id not in home_ids]

    def lacks_decisions(self, home_ids: Collection[str]) -> bool:
        return self.peers.workers_homes.issuperset(home_ids)


def _events_as_log(store: Store, run: Run) -> str:
    entries = [(run.created_at, logging.INFO, "submitted")]
    for at, text in store.runs.events(run.id, _EVENT_LIMIT):
        entries.append((at, logging.WARNING, text.removeprefix("warning: ")))
    if run.ended_at is not None:
        entries.append((run.ended_at, logging.ERROR if run.error else logging.INFO, run.state))
    return "".join(stamped(at, level, "job", text) for at, level, text in entries)


def in_blocks(lines: Iterator[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for line in lines:
        block += line if line.endswith(b"\n") else line + b"\n"  # A full disk may have cut the last one.
        if len(block) >= _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    if block:
        yield bytes(block)


def _lines_from(node: Worker, reply: HTTPResponse) -> Iterator[bytes]:
    with reply:
        try:
            yield from reply
            is_whole = not reply.length
        except NO_ANSWER:
            is_whole = False
    if not is_whole:
        yield from _lines_of(_warning(f"{node.name} stopped answering, so the rest of its log is missing here"))


def _lines_of(text: str) -> list[bytes]:
    return text.encode(errors="backslashreplace").split(b"\n")[:-1]


def _warning(text: str) -> str:
    return stamped(time.time(), logging.WARNING, "log", text)
