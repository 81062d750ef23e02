"""Which runs are rightly blocked until a user acts, and what `why` must then say of them."""

from dataclasses import dataclass

from tests.simulation.workflows import turns
from tests.simulation.workflows.courses import ACTIVE

SAYS_WHY = "a blocked run says what blocks it"


@dataclass(frozen=True)
class Block:
    words: str
    """Part of what `why` says."""
    pool: str | None = None
    """It has to grow."""
    course: object = None
    """It has to be stopped."""


def blocks_of(ledger, course):
    """Empty if it should go on by itself."""
    if course.rows.stop_kind:
        return []
    if not course.rows.has_begun:
        return _in_line(ledger, course)
    each = [_of_step(ledger, course, step) for step in course.steps_in(*ACTIVE)]
    return [block for blocks in each for block in blocks] if all(each) else []


def _in_line(ledger, course):
    dates = turns.earlier_dates_of(ledger, course)
    for date in dates:
        if not date.is_live:
            return [Block(f"its backfill is blocked by run {date.job_id}", course=course)]
    if any(blocks_of(ledger, date) for date in dates):
        return [Block("backfill")]
    only_waits = course.draft.overlap == "SERIAL_WAIT" or course.backfill or course.rows.round > 1
    holders = (rival for rival in turns.rivals_of(ledger, course) if rival.rows.has_begun)
    holders = (holder for holder in holders if only_waits or not turns.is_surely_ahead(holder, course))
    # A parallel run that joins the line after an edit to a serial type waits there too.
    is_in_line = course.is_serial or (not course.is_dry and (course.backfill or course.rows.round > 1))
    if is_in_line and any(blocks_of(ledger, holder) for holder in holders):
        return [Block("its workflow runs one at a time")]
    return []


def _of_step(ledger, course, step):
    row = course.rows.steps[step.number]
    if row.state == "QUEUED" and ledger.pools.size_of(step.pool) == 0:
        return [Block(f"the pool {step.pool} lets 0 through", pool=step.pool)]
    if step.has_deadline and (row.state == "WATCHING" or _has_begun(ledger, row.child_id)):
        return []
    if row.state == "WATCHING":
        others = (each for each in ledger.courses.values() if each.name == step.other and not each.is_dry)
        latest = max((each for each in others if each.day == course.day), key=_weight, default=None)
        if latest is None:
            return [Block(f"{step.other} has no run", course=course)]
        # It tells what it saw at its last look, which may have been an earlier run.
        if latest.rows.state == "PAUSED":
            return [Block(step.other, course=course)]
        if latest.is_live and blocks_of(ledger, latest):
            return [Block(step.other)]
    if row.state == "RUNNING" and (child := ledger.courses.get(row.child_id)) and child.is_live:
        return blocks_of(ledger, child)
    return []


def _weight(course):
    """A run that was dropped before it ever began counts least."""
    return course.has_ever_begun or course.rows.state != "CANCELED", course.created_at


def _has_begun(ledger, child_id):
    """A step's timeout counts from then."""
    return child_id in ledger.courses and ledger.courses[child_id].rows.has_begun
