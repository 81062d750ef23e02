"""The verifying of some pipelines from start to end, for the command and for a job alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from qanat.data.table import TablePath
from qanat.model.errors import JobError
from qanat.runtime.connectors import blaming
from qanat.runtime.verifying.comparing import Comparer
from qanat.runtime.verifying.piles import Shelf
from qanat.runtime.verifying.repairing import repaired
from qanat.runtime.verifying.subjects import Subject
from qanat.runtime.verifying.verdicts import Repair, Verdict

Choice = Callable[[TablePath], bool]


def verify(comparers: Sequence[Comparer], is_chosen: Choice = lambda _: True) -> list[Verdict]:
    """One comparer for each pipeline."""
    if len(comparers) > 1:  # Before the first is repaired. A job may have more pipelines than a server has connections.
        _require_apart(subject for comparer in comparers for subject in _glimpse(comparer, is_chosen))
    return [verdict for comparer in comparers for verdict in _verify(comparer, is_chosen)]


def _glimpse(comparer: Comparer, is_chosen: Choice) -> list[Subject]:
    return comparer.sources.subjects(is_chosen, keep=lambda back: back.close())


def _verify(comparer: Comparer, is_chosen: Choice) -> list[Verdict]:
    with ExitStack() as cleanup:

        def opened() -> list[Subject]:
            return comparer.sources.subjects(is_chosen, keep=lambda back: cleanup.callback(back.close))

        _require_apart(subjects := opened())
        if not comparer.repairs:
            with closing(Shelf()) as shelf:
                return [outcome.verdict for outcome in comparer.compare(subjects, shelf).values()]
        if absent := [subject for subject in subjects if not subject.copy.exists]:
            for back, sink in {subject.back: subject.sink for subject in absent}.items():
                with blaming(sink), comparer.host.using(sink, "creating its tables") as fence:
                    back.create_missing(fence)
            subjects = opened()
        numbers = {subject.number for subject in absent}
        verdicts = repaired(comparer, subjects)
        return [_as_created(each) if subject.number in numbers else each for subject, each in verdicts.items()]


def _as_created(verdict: Verdict) -> Verdict:
    if not verdict.exists:
        return replace(verdict, notes=("the sink's schema_save_mode does not create it",))
    repair = verdict.repair or Repair(verdict)
    return replace(verdict, repair=replace(repair, before=replace(repair.before, exists=False, first=())))


def _require_apart(subjects: Iterable[Subject]) -> None:
    writers: dict[tuple[str | None, str], Subject] = {}
    for subject in subjects:
        if (other := writers.setdefault((subject.copy.server, subject.copy.name), subject)) is not subject:
            with blaming(subject.sink):
                raise JobError(
                    f"{other.sink.label} writes to {subject.copy.name} too, and each would find the other's rows extra",
                    fix="feed one sink from both sources",
                )
