"""The looks that one comparison takes.

The first adds up checksums, and is the only one where all is equal. The second keeps the rows of the ranges that
differ. Where a log may be on its way to the target, a third follows after a pause.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from qanat.data.batch import Batch
from qanat.plan.model import Settings
from qanat.runtime.host import Host
from qanat.runtime.pacing import checkpoint_interval
from qanat.runtime.verifying.findings import Findings, Remedy
from qanat.runtime.verifying.looking import Take, Tally, look
from qanat.runtime.verifying.piles import Pile, Printed, Shelf, parts_of
from qanat.runtime.verifying.printing import exact_prints, quick_prints
from qanat.runtime.verifying.ranges import Checksums, ranges_of
from qanat.runtime.verifying.rejected import Rejected
from qanat.runtime.verifying.subjects import Sources, Subject
from qanat.runtime.verifying.verdicts import Fault, Verdict

_CHECKPOINTS_TO_WAIT = 3
_LONGEST_PAUSE_SECONDS = 60
_MISFITS = "the source has values that the target's columns cannot hold"
_MOVING = "its source may be moving: these keys differed twice, {:g} s apart, as they would if the job only lags"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    remedy: Remedy | None = None


@dataclass(frozen=True)
class Comparer:
    sources: Sources
    settings: Settings
    host: Host
    mask: Callable[[str], str]
    repairs: bool = False
    deletes_extra: bool = False
    excuses_rejects: bool = False
    """Only for a copy's own check. To any other, a row that was refused once is still a row that the target lacks."""

    def compare(self, subjects: Sequence[Subject], shelf: Shelf) -> dict[Subject, Outcome]:
        """The remedies lie on the shelf."""
        expected, found = Checksums(), Checksums()
        tally = look(
            self.sources, subjects, self.host, _adding_to(expected, is_stored=False), _adding_to(found, is_stored=True)
        )
        outcomes = {subject: Outcome(_verdict(subject, tally)) for subject in subjects}
        if suspects := [s for s in subjects if s.copy.exists and expected.of(s.number) != found.of(s.number)]:
            outcomes |= self._narrow_down(suspects, expected.unlike(found), shelf)
        return outcomes

    def _narrow_down(self, suspects: Sequence[Subject], ranges: pa.Array, shelf: Shelf) -> dict[Subject, Outcome]:
        rejected = Rejected(self.settings, suspects)
        tally, piles = self._sieve(suspects, ranges, rejected, shelf)
        outcomes = {each: self._judge(each, piles[each], tally, shelf) for each in suspects}
        if moving := [each for each in suspects if each.is_followed and not outcomes[each].verdict.is_equal]:
            self.host.sleep(self._pause_seconds)
            tally, later = self._sieve(moving, ranges, rejected, shelf)
            outcomes |= {each: self._judge(each, (*piles[each], *later[each]), tally, shelf) for each in moving}
        return outcomes

    def _sieve(
        self, subjects: Sequence[Subject], ranges: pa.Array, rejected: Rejected, shelf: Shelf
    ) -> tuple[Tally, Mapping[Subject, tuple[Pile, Pile]]]:
        piles = {subject: (Pile(shelf), Pile(shelf)) for subject in subjects}

        def keeping(*, is_stored: bool) -> Take:
            def keep(subject: Subject, batch: Batch, start: int) -> None:
                prints = exact_prints(subject, batch, is_stored=is_stored)
                placed = prints.append_column("place", pa.arange(start, start + len(batch)))
                kept = Printed(batch, placed).filter(ranges.take(ranges_of(prints)))
                if count := len(kept.batch):
                    is_rejected = pa.repeat(False, count) if is_stored else rejected.among(subject.sink, kept.batch)
                    piles[subject][is_stored].add(
                        Printed(kept.batch, kept.prints.append_column("rejected", is_rejected))
                    )

            return keep

        return look(self.sources, subjects, self.host, keeping(is_stored=False), keeping(is_stored=True)), piles

    def _judge(self, subject: Subject, piles: Sequence[Pile], tally: Tally, shelf: Shelf) -> Outcome:
        verdict, remedy = _verdict(subject, tally), Remedy(shelf) if self.repairs else None
        # A row that is set aside on the way has no key yet, so its older self in the target looks extra.
        is_mirror = subject.copy.is_emptied or (subject.mirrors_deletes and not verdict.unusable)
        may_delete = self.deletes_extra or is_mirror
        findings = Findings(subject, self.mask, remedy, may_delete=may_delete, excuses=self.excuses_rejects)
        for part in parts_of(piles, self.host.progress):
            findings.add(part)
            self.host.progress()
        notes = [_MISFITS] if findings.has_misfits else []
        if subject.is_followed and findings.counts.total():
            notes.append(_MOVING.format(self._pause_seconds))
        verdict = replace(
            verdict,
            counts=dict(findings.counts),
            first=findings.first,
            on_record=findings.on_record,
            excused=findings.excused,
            changing=findings.changing,
            notes=tuple(notes),
        )
        return Outcome(verdict, remedy)

    @property
    def _pause_seconds(self) -> float:
        return min(_CHECKPOINTS_TO_WAIT * checkpoint_interval(self.settings), _LONGEST_PAUSE_SECONDS)


def _adding_to(checksums: Checksums, *, is_stored: bool) -> Take:
    return lambda subject, batch, _: checksums.add(subject.number, quick_prints(subject, batch, is_stored=is_stored))


def _verdict(subject: Subject, tally: Tally) -> Verdict:
    copy, rows = subject.copy, tally.source[subject]
    counts = dict.fromkeys(Fault, 0) | {Fault.MISSING: 0 if copy.exists else rows}
    unusable = sum(tally.set_aside[origin] for origin in subject.origins)
    return Verdict(subject.sink.label, copy.name, rows, tally.target[subject], copy.exists, counts, unusable=unusable)
