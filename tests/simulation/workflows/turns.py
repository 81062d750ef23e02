"""The invariants among the runs of one workflow: its execution type, and the chains of its backfills."""

from tests.simulation.clock import Violation

ONE_AT_A_TIME = "serial runs never overlap"
IN_TURN = "serial runs go in order"
DATE_BY_DATE = "a date of a backfill waits until the one before it has finished"
RIGHTLY_DROPPED = "a run is dropped or displaced only as its execution type says"


def check(ledger, course, was):
    now = course.rows
    if now.has_begun and not was.has_begun:
        _check_beginning(ledger, course)
    if now.stop_reason and now.stop_reason != was.stop_reason:
        _check_stop(ledger, course, now.stop_reason)


def rivals_of(ledger, course):
    """The other live runs of its workflow that do work."""
    others = (each for each in ledger.live_courses() if each.name == course.name and each is not course)
    return [each for each in others if not each.is_dry]


def is_surely_ahead(rival, course):
    """A date of a backfill joins the line later than it is made. Within one commit, only new runs have an order."""
    if rival.joined == course.joined and (rival.rows.round, course.rows.round) != (1, 1):
        return False
    return not rival.backfill and (rival.joined, rival.created_at) < (course.joined, course.created_at)


def earlier_dates_of(ledger, course):
    """Those of its chain that it still waits for. A date that was stopped before its turn came has left it."""
    if not course.backfill or course.is_dry or course.rows.round > 1:
        return []
    chain = (each for each in ledger.courses.values() if each.backfill == course.backfill)
    earlier = (each for each in chain if each.start["chain"] == course.start["chain"] and each.job_id < course.job_id)
    return [each for each in earlier if not each.has_finished and not each.has_left_line]


def _check_beginning(ledger, course):
    for date in earlier_dates_of(ledger, course):
        raise Violation(DATE_BY_DATE, "the first of these has begun", course.id, date.id)
    for rival in rivals_of(ledger, course) if course.is_serial else ():
        # A newer parallel version waits for nobody.
        if rival.rows.has_begun and (rival.is_serial or is_surely_ahead(rival, course)):
            raise Violation(ONE_AT_A_TIME, "the first of these has begun", course.id, rival.id)
        if is_surely_ahead(rival, course):
            raise Violation(IN_TURN, "the first of these has begun", course.id, rival.id)


def _check_stop(ledger, course, reason):
    if reason.startswith("discarded"):
        is_right = course.draft.overlap == "SERIAL_DISCARD" and course.rows.round == 1 and not course.backfill
    elif reason.startswith("stopped for the newer run"):
        [newer] = (each for each in ledger.courses.values() if each.job_id == int(reason.split()[-1]))
        is_older = course.joined <= newer.joined or course.draft.overlap == "PARALLEL"
        is_right = newer.name == course.name and newer.draft.overlap == "SERIAL_PRIORITY" and is_older
    else:
        return
    ledger.saw("runs discarded" if reason.startswith("discarded") else "runs displaced")
    if not is_right:
        raise Violation(RIGHTLY_DROPPED, reason, course.id)
