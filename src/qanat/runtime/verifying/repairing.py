"""Applies remedies, and compares again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import pyarrow as pa

from qanat.connectors.contract import Reject
from qanat.connectors.readback import Mender
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.model.errors import JobError
from qanat.runtime.connectors import blaming
from qanat.runtime.host import Host
from qanat.runtime.verifying.comparing import Comparer, Outcome
from qanat.runtime.verifying.findings import Remedy
from qanat.runtime.verifying.piles import Pile, Shelf
from qanat.runtime.verifying.subjects import Subject
from qanat.runtime.verifying.verdicts import Repair, Verdict

_ROUNDS = 3
"""A row may be refused until another is mended: its parent, or one that holds its unique value."""
_MOST_REFUSALS = 1000
"""In one table, besides those of rows on record, which are to be expected. Each costs several statements."""
_SPARED = (
    "extra rows are kept, since they may be another job's, or kept on purpose; "
    "if the table is this job's alone, `qanat verify --repair --delete-extra` deletes them"
)
_UNKEYED = "rows without a key cannot be deleted singly; copy the table again with data_save_mode = REPLACE_DATA"
_AWAITED = (
    "rows without a key are not added, since the next incremental run may bring them too; "
    "if it does not, run the job once with data_save_mode = REPLACE_DATA"
)


@dataclass
class _Work:
    written: int = 0
    deleted: int = 0
    refusal: str | None = None


def repaired(comparer: Comparer, subjects: Sequence[Subject]) -> dict[Subject, Verdict]:
    """Each verdict is that of a comparison after the last change."""
    works = {subject: _Work() for subject in subjects}
    first: dict[Subject, Outcome] = {}
    last: dict[Subject, Outcome] = {}
    due = subjects
    for rounds_left in range(_ROUNDS, -1, -1):
        with closing(Shelf()) as shelf:
            outcomes = comparer.compare(due, shelf)
            first, last = outcomes | first, last | outcomes
            remedies = {s: o.remedy for s, o in outcomes.items() if o.remedy and _is_applied(s, o.remedy)}
            before = _totals(works)
            if rounds_left:
                _mend(remedies, works, comparer.host)
        if (after := _totals(works)) == before:
            break
        due = subjects if after[1] > before[1] else list(remedies)  # A delete may cascade.
    return {each: _verdict(each, first[each].verdict, last[each], works[each], comparer.mask) for each in subjects}


def _is_applied(subject: Subject, remedy: Remedy) -> bool:
    """With no key, a changed row is one missing and one extra. To add the first alone would count it twice."""
    return not remedy.is_empty and bool(subject.copy.key or not (remedy.unkeyed or subject.has_cursor))


def _totals(works: Mapping[Subject, _Work]) -> tuple[int, int]:
    return sum(work.written for work in works.values()), sum(work.deleted for work in works.values())


def _mend(remedies: Mapping[Subject, Remedy], works: Mapping[Subject, _Work], host: Host) -> None:
    """Parents are listed first, as for a copy. So rows are deleted from the last table up."""
    for subject in remedies:
        works[subject].refusal = None  # What an earlier round could not write, this one may.
    for _, of_one_sink in groupby(remedies, lambda subject: subject.sink.id):
        subjects = list(of_one_sink)
        sink, back = subjects[0].sink, subjects[0].back
        with blaming(sink), host.using(sink, "repairing its tables") as fence, back.mending(fence) as mender:
            for subject in (each for each in reversed(subjects) if remedies[each].extra.rows):
                with mender.transaction():
                    delete = partial(mender.delete, subject.copy)
                    works[subject].deleted += _apply(remedies[subject].extra, delete, works[subject], host)
            for subject in subjects:
                remedy, work = remedies[subject], works[subject]
                with mender.transaction():
                    work.deleted += _apply(remedy.repeated, partial(mender.delete, subject.copy), work, host)
                    work.written += _apply(remedy.changed, partial(_update, mender), work, host)
                    work.written += _apply(remedy.missing, mender.write, work, host)


def _update(mender: Mender, batch: Batch) -> Iterator[Reject]:
    kinds = pa.repeat(pa.scalar(RowKind.UPDATE_AFTER, pa.int8()), len(batch))
    return mender.write(Batch(batch.table, batch.rows, kinds))


def _apply(pile: Pile, change: Callable[[Batch], Iterator[Reject]], work: _Work, host: Host) -> int:
    """The count of rows that were not refused."""
    refused, most = 0, _MOST_REFUSALS
    for printed in pile:
        most += printed.prints["rejected"].true_count
        for reject in change(printed.batch):
            work.refusal, refused = work.refusal or reject.reason, refused + 1
            if refused > most:
                raise JobError(f"more than {most:,} repairs are refused; the first: {work.refusal}")
            host.progress()
        host.progress()
    return pile.rows - refused


def _verdict(subject: Subject, before: Verdict, last: Outcome, work: _Work, mask: Callable[[str], str]) -> Verdict:
    verdict, notes = last.verdict, list(last.verdict.notes)
    if last.remedy and not verdict.is_equal:
        notes += [_SPARED] if last.remedy.spared else []
        notes += [_UNKEYED] if last.remedy.unkeyed else []
        notes += [_AWAITED] if subject.has_cursor and not subject.copy.key and not last.remedy.is_empty else []
        notes += [f"a repair was refused: {mask(work.refusal)}"] if work.refusal else []
    repair = Repair(before, work.written, work.deleted) if work.written or work.deleted else None
    return replace(verdict, notes=tuple(notes), repair=repair)
