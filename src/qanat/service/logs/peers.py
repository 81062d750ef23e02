"""Asks other nodes for what only their own disks hold."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from typing import Generic, TypeAlias, TypeVar

from qanat.model.home import Home
from qanat.model.nodes import ClusterKey
from qanat.model.records import Worker
from qanat.service.cluster.tls import context_of, new_key
from qanat.service.why import scene_of
from qanat.store.cluster_key import key_of
from qanat.store.opening import Store

T = TypeVar("T")
Meter: TypeAlias = Callable[[], AbstractContextManager[None]]
"""Goes around the work of each thread, for a caller that counts its cost."""

NO_ANSWER = (OSError, HTTPException)
_SILENCE_SECONDS = 3
_AT_ONCE = 32


@dataclass
class Answers(Generic[T]):
    given: list[tuple[Worker, T]] = field(default_factory=list)
    missing: list[Worker] = field(default_factory=list)

    @property
    def gaps(self) -> list[str]:
        return [f"{node.name} does not answer, so its logs are missing here" for node in self.missing]


@dataclass(frozen=True)
class Peers:
    """One node for each home but this one. Asking them does not involve the store."""

    nodes: list[Worker]
    key: ClusterKey | None
    workers_homes: set[str]
    """Those in which only workers run, this one included. No leader has written there."""

    @classmethod
    def of(cls, store: Store, home: Home, home_ids: Collection[str] | None = None) -> Peers:
        """With `home_ids`, only those, and the homes in which a leader may have written its decisions."""
        room = scene_of(store, time.time()).room
        wanted = (each for each in room.nodes if home_ids is None or each.home_id in home_ids or each.role.may_lead)
        by_home = {each.home_id: each for each in sorted(wanted, key=room.is_silent, reverse=True) if each.log_address}
        by_home.pop(home.read_id(), None)
        nodes = sorted(by_home.values(), key=lambda node: node.name)
        leaders_homes = {each.home_id for each in room.nodes if each.role.may_lead}
        workers_homes = {each.home_id for each in room.nodes} - leaders_homes
        return cls(nodes, key_of(store.database, new_key) if nodes else None, workers_homes)

    def ask(self, path: str, take: Callable[[HTTPResponse], T]) -> Answers[T]:
        """`take` must close the reply, or hand it on. A node that has no such thing is neither given nor missing."""
        return self.ask_each(lambda node: path, take)

    def ask_each(
        self, path_for: Callable[[Worker], str], take: Callable[[HTTPResponse], T], meter: Meter = nullcontext
    ) -> Answers[T]:
        answers: Answers[T] = Answers()

        def ask_one(node: Worker) -> list[T]:
            with meter():
                reply = self.key and _get(node.log_address, path_for(node), self.key)
                return [take(reply)] if reply else []

        with ThreadPoolExecutor(_AT_ONCE, "peer") as threads:
            for node, asked in [(node, threads.submit(ask_one, node)) for node in self.nodes]:
                try:
                    answers.given += [(node, taken) for taken in asked.result()]
                except NO_ANSWER:
                    answers.missing.append(node)
        return answers


def _get(address: str, path: str, key: ClusterKey) -> HTTPResponse | None:
    connection = HTTPSConnection(address, timeout=_SILENCE_SECONDS, context=context_of(key, is_server=False))
    try:
        connection.request("GET", path)
        reply = connection.getresponse()  # The port speaks HTTP/1.0, so the reply owns the socket.
    except NO_ANSWER:
        connection.close()
        raise
    if reply.status == 200:
        return reply
    reply.close()
    return None
