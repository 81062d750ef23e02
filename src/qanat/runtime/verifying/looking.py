"""One look at both sides: every row of some targets and of their sources, read at the same time."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import groupby

from qanat.connectors.contract import Fence
from qanat.data.batch import Batch
from qanat.runtime.connectors import blaming
from qanat.runtime.flow import Origin
from qanat.runtime.host import TICK_SECONDS, Host
from qanat.runtime.verifying.subjects import Sources, Subject

_CLOSE_SECONDS = 0.5

Take = Callable[[Subject, Batch, int], None]
"""Is given rows, and how many rows of that side came before them."""


@dataclass
class Tally:
    source: Counter[Subject] = field(default_factory=Counter)
    target: Counter[Subject] = field(default_factory=Counter)
    set_aside: Counter[Origin] = field(default_factory=Counter)
    """On the way to the sinks."""


def look(sources: Sources, subjects: Sequence[Subject], host: Host, from_source: Take, from_target: Take) -> Tally:
    """`from_target` is called in another thread."""
    tally, present = Tally(), [subject for subject in subjects if subject.copy.exists]
    with ExitStack() as cleanup:
        sinks = {subject.sink.id: subject.sink for subject in present}
        fences = {key: cleanup.enter_context(host.using(sink, "reading its rows back")) for key, sink in sinks.items()}
        targets = cleanup.enter_context(closing(_TargetReader(present, fences, tally.target, from_target)))
        for arrival in cleanup.enter_context(closing(sources.rows(subjects, tally.set_aside))):
            targets.raise_if_failed()
            if arrival:
                subject, batch = arrival
                if subject.copy.exists:
                    from_source(subject, batch, tally.source[subject])
                tally.source[subject] += len(batch)
        targets.wait(host)
    return tally


class _TargetReader:
    def __init__(self, subjects: Sequence[Subject], fences: dict[str, Fence], rows: Counter[Subject], take: Take):
        self._subjects = subjects
        self._fences = fences
        self._rows = rows
        self._take = take
        self._batches = 0
        self._is_closing = False
        self._outcome: Future[None] = Future()
        # An executor's thread would hold up the process's exit for as long as a server kept it waiting.
        threading.Thread(target=self._run, name="target reader", daemon=True).start()

    def raise_if_failed(self) -> None:
        if self._outcome.done():
            self._outcome.result()

    def wait(self, host: Host) -> None:
        seen = 0
        while not wait([self._outcome], TICK_SECONDS).done:
            host.heard(has_progressed=self._batches > seen)
            seen = self._batches
        self._outcome.result()

    def close(self) -> None:
        self._is_closing = True
        wait([self._outcome], _CLOSE_SECONDS)

    def _run(self) -> None:
        try:
            for _, of_one_sink in groupby(self._subjects, lambda subject: subject.sink.id):
                self._read(list(of_one_sink))
            self._outcome.set_result(None)
        except BaseException as error:
            self._outcome.set_exception(error)

    def _read(self, subjects: Sequence[Subject]) -> None:
        sink, back, by_copy = subjects[0].sink, subjects[0].back, {subject.copy: subject for subject in subjects}
        with blaming(sink), closing(back.read(list(by_copy), self._fences[sink.id])) as stored:
            for copy, batch in stored:
                if self._is_closing:
                    return
                subject = by_copy[copy]
                self._take(subject, batch, self._rows[subject])
                self._rows[subject] += len(batch)
                self._batches += 1
