"""The invariants within one workflow's run: which steps start, what their success stands for, and how the run ends."""

from tests.simulation.clock import Violation
from tests.simulation.workflows.courses import ACTIVE, DONE, LIVE

IN_ORDER = "no step starts before those before it have ended properly"
ONLY_IF_MEANT = "a step starts only if it is meant to"
NOT_AGAIN = "a step that has succeeded runs again only by a rerun"
ROWS_ONCE = "a step's job or sub-workflow goes on, and is never started afresh"
NO_ORPHAN = "an ended run or step leaves no live child"
TRUE_SUCCESS = "a step succeeds only if its work is done"
TRUE_ENDING = "a run ends as its steps did"
NOT_CONDEMNED = "the coordinator condemns no run"
_PASSING = (*DONE, "DISABLED", "LEFT_OUT")


def check(ledger, course, was):
    """`was` holds its rows before this commit."""
    if "unexpected" in (course.rows.error or ""):
        raise Violation(NOT_CONDEMNED, course.rows.error, course.id)
    for number, row in course.rows.steps.items():
        step, old = course.draft.steps[number], was.steps[number]
        if row == old:
            continue
        if old.state in DONE and number not in (ledger.asked_again(course) or ()):
            raise _broken(NOT_AGAIN, course, step, f"is {row.state}")
        if row.tries > old.tries or row.state in ("DISABLED", "LEFT_OUT"):
            _check_earlier(course, step)
        if row.tries > old.tries:
            _check_start(course, was, step)
        if row.state == "SUCCEEDED" and not course.is_dry:
            _check_success(ledger, course, step)
        if row.state in ("SKIPPED", "NOT_RUN") and not _hindrance(course, step):
            raise _broken("a step is passed over only for a reason", course, step, f"is {row.state}")
        if row.state != "RUNNING" and any(map(ledger.is_working_for_parent, course.children[number])):
            raise _broken(NO_ORPHAN, course, step, f"is {row.state}")
    if was.state in LIVE and not course.is_live:
        _check_ending(ledger, course)


def check_new_child(ledger, course, step):
    for earlier in course.children[step.number]:
        state = ledger.state_of(earlier)
        if step.type != "Shell":
            raise _broken(ROWS_ONCE, course, step, f"has a second, and the first is {state}")
        if state in (*LIVE, "FINISHED"):
            raise _broken(NOT_AGAIN, course, step, f"has another try, and the last is {state}")


def _hindrance(course, step):
    earlier = course.earlier_than(step.number)
    for number, row in earlier.items():
        its = course.draft.steps[number]
        if row.state not in (*_PASSING, "SKIPPED") and not (row.state == "FAILED" and _takes_failures(step)):
            return f"{its.name} is {row.state}"
        if row.state in DONE and step.number in sum(its.branches, ()) and step.number not in row.branch:
            return f"{its.name} chose another branch"
    return "all before it were skipped" if {row.state for row in earlier.values()} == {"SKIPPED"} else None


def _takes_failures(step):
    return step.type == "Condition" and step.is_enabled


def _conditions_after(course, step):
    steps = course.draft.steps
    return [n for n, before in course.draft.before.items() if step.number in before and _takes_failures(steps[n])]


def _check_earlier(course, step):
    if hindrance := _hindrance(course, step):
        raise _broken(IN_ORDER, course, step, f"goes on, though {hindrance}")


def _check_start(course, was, step):
    row, old, scope = course.rows.steps[step.number], was.steps[step.number], course.start["steps"]
    tries = row.tries - course.tries_before[step.number]
    pause = step.retry_seconds if tries > 1 else step.delay_seconds
    failed = (each for each in course.draft.steps.values() if was.steps[each.number].state == "FAILED")
    is_fatal = any(
        was.steps[each.number].tries > course.tries_before[each.number] and not _conditions_after(course, each)
        for each in failed
    )
    objections = {
        "it is disabled": not step.is_enabled,
        "the run is dry": course.is_dry,
        "the run is to pause or stop": was.stop_kind,
        "the run has not begun": not course.rows.has_begun,
        "a step has failed, under END": is_fatal and course.on_failure == "END",
        "the rerun is of other steps": course.focus and step.number not in course.focus,
        "the run is of other steps": scope and step.number not in scope and not (course.focus or old.tries),
        "it has no retry left": tries > step.retries + 1,
        "its pause is not over": pause
        and (row.since < old.since + pause if old.state == "DELAYED" else old.state != "QUEUED"),
    }
    for objection in filter(objections.get, objections):
        raise _broken(ONLY_IF_MEANT, course, step, f"starts, though {objection}")


def _check_success(ledger, course, step):
    rows, children = course.rows.steps, course.children[step.number]
    match step.type:
        case "Condition":
            has_passed = all(rows[number].state in _PASSING for number in step.deps)
            is_true = rows[step.number].branch == step.branches[not has_passed]
        case "Switch":  # Without its success, the output may still come down another path, from an earlier round.
            tested = course.draft.steps[step.deps[0]]
            is_the_parents = tested.type != "Shell" and tested.name in course.start["inherited"]
            is_known = rows[tested.number].state == "SUCCEEDED" and not is_the_parents
            is_true = not is_known or rows[step.number].branch == step.branches[not tested.output]
        case "Dependent":
            others = (each for each in ledger.courses.values() if each.name == step.other and not each.is_dry)
            is_true = any(each.has_finished and each.day == course.day for each in others)
        case _:
            is_true = children and ledger.state_of(children[-1]) == "FINISHED"
    if not is_true:
        raise _broken(TRUE_SUCCESS, course, step, f"has succeeded: {rows[step.number]}")


def _check_ending(ledger, course):
    rows = course.rows
    for number, children in course.children.items():
        if any(map(ledger.is_working_for_parent, children)):
            raise _broken(NO_ORPHAN, course, course.draft.steps[number], "has one")
    failures = [
        step
        for step in course.steps_in("FAILED")
        if not any(rows.steps[later].state == "SUCCEEDED" for later in _conditions_after(course, step))
    ]
    is_unfinished = bool(failures or course.steps_in(*ACTIVE, "WAITING", "PAUSED", "STOPPED"))
    is_left_alone = not (rows.stop_kind or course.focus or course.steps_in("PAUSED", "STOPPED"))
    objections = {
        "steps are unfinished": rows.state == "FINISHED" and is_unfinished,
        "no step has failed": rows.state == "FAILED" and not failures,
        "nobody halted it": rows.state in ("PAUSED", "CANCELED") and is_left_alone,
        "other steps could go on": is_left_alone and course.on_failure == "CONTINUE" and course.steps_in("WAITING"),
    }
    for objection in filter(objections.get, objections):
        raise Violation(TRUE_ENDING, f"it is {rows.state}, though {objection}", course.id)


def _broken(promise, course, step, what):
    return Violation(promise, f"the {step.type} step {step.name} {what}", course.id)
