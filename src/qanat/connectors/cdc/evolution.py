"""From a table as the sinks have it to the table as the log has it, one repeatable step at a time. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.position import Emptying, Tracked, Want
from qanat.connectors.save_modes import SchemaPolicy
from qanat.data.keys import no_longer_unique
from qanat.data.table import Column, Key, KeyKind, Table
from qanat.data.table_changes import ChangeKind, TableChange, is_retyped
from qanat.data.types import DataType, Kind
from qanat.data.widening import holds
from qanat.model.errors import JobError


def shown_table(definition: Definition, narrows_flags: bool) -> Table:
    """Only its key stays unique: splits are read at different times, so a value may be in two rows for a while."""
    table, key = definition.table, definition.names_of(definition.key)
    columns = tuple(_shown_column(column, narrows_flags) for column in table.columns)
    whole = [each for each in table.keys if set(each.columns) <= set(table.names)]
    own = next((each for each in whole if each.kind is KeyKind.PRIMARY and each.columns == key), None)
    others = no_longer_unique(each for each in whole if each.columns != key)
    return replace(table, columns=columns, keys=(own or Key(KeyKind.PRIMARY, None, key), *others) if key else others)


def _shown_column(column: Column, narrows_flags: bool) -> Column:
    is_flag = narrows_flags and column.native == "tinyint(1)"
    return replace(column, generated=False, type=DataType(Kind.BOOLEAN) if is_flag else column.type)


def under_policy(tracked: Tracked, policy: SchemaPolicy) -> Tracked:
    """`ignore` notes what it holds back, and any other policy makes up for that."""
    if policy is not SchemaPolicy.IGNORE or tracked.is_asked:
        return restarted(tracked) if tracked.is_owed_a_restart else tracked
    if tracked.emptying:
        # Without the emptying, a snapshot could only update the rows that are there.
        want = Want.REFRESH if tracked.want is Want.SNAPSHOT and tracked.definition.key else None
        tracked = replace(tracked, emptying=None, want=want, is_owed_a_restart=True)
    shown = tracked.shown.columns if tracked.shown else tracked.definition.columns
    is_left_out = any(n not in shown or not holds(shown[n], column) for n, column in tracked.definition.columns.items())
    return stale(tracked) if is_left_out else tracked


def next_step(tracked: Tracked, policy: SchemaPolicy, narrows_flags: bool) -> tuple[TableChange, Tracked] | None:
    """What the sinks must do next, and the table once they have. Raises if the job must stop here."""
    goal, shown = tracked.definition, tracked.shown
    if shown is None:
        return TableChange(ChangeKind.ADD_TABLE, shown_table(goal, narrows_flags)), replace(tracked, shown=goal)
    if not tracked.is_asked:
        _require_same_key(shown, goal)
        if policy is SchemaPolicy.IGNORE:
            return None
    is_read_again = bool(tracked.want or tracked.emptying)
    if step := next(_column_steps(shown, goal, {} if is_read_again else goal.fills), None):
        kind, number, after = step
        columns = (each.columns.get(number) for each in (shown, after))
        old, new = (column and _shown_column(column, narrows_flags) for column in columns)
        change = TableChange(kind, shown_table(after, narrows_flags), old, new, is_read_again)
        tracked = replace(tracked, shown=after)
    elif tracked.emptying:
        kind = ChangeKind.TRUNCATE if tracked.emptying is Emptying.TRUNCATED else ChangeKind.START_AGAIN
        change = TableChange(kind, shown_table(shown, narrows_flags), is_read_again=True)
        tracked = replace(tracked, emptying=None)
    else:
        return None
    if policy is SchemaPolicy.STOP and not tracked.is_asked and change.kind is not ChangeKind.REARRANGE:
        fix = "resume the job with schema-changes.policy = apply, or ignore"
        raise JobError(f"{change}, and schema-changes.policy is stop", at=f"table {goal.table.id}", fix=fix)
    return change, tracked


def _require_same_key(shown: Definition, goal: Definition) -> None:
    if goal.key != shown.key:
        was, now = (", ".join(each.names_of(each.key)) for each in (shown, goal))
        raise _stop(goal, f"its key was changed from ({was}) to ({now})", "drop its target or give that the new key")
    for old, new in ((shown.columns[number], goal.columns[number]) for number in goal.key):
        if not (holds(new, old) or holds(old, new)):
            raise _stop(
                goal, f"its key column {new.name} was changed from {old.native} to {new.native}", "drop its target"
            )


def _stop(definition: Definition, cause: str, first: str) -> JobError:
    table_id = definition.table.id
    return JobError(cause, at=f"table {table_id}", fix=f"{first}, and then: qanat resume ID --snapshot {table_id}")


def _column_steps(
    shown: Definition, goal: Definition, fills: Mapping[int, str]
) -> Iterator[tuple[ChangeKind, int, Definition]]:
    """Each is a step from `shown`, with the id of its column. The first must be taken first."""
    have, want = shown.columns, goal.columns
    for number in have:
        if number not in want:
            yield ChangeKind.DROP_COLUMN, number, _with(shown, {n: c for n, c in have.items() if n != number})
    misnamed = [number for number in have if number in want and have[number].name != want[number].name]
    taken = {column.name.lower(): number for number, column in have.items()}
    free = [number for number in misnamed if taken.get(want[number].name.lower(), number) == number]
    for number in free or misnamed:  # Columns that trade names need one more between them.
        name = want[number].name if free else f"_qanat_renaming_{number}"
        yield ChangeKind.RENAME_COLUMN, number, _with(shown, have | {number: replace(have[number], name=name)})
    for number in want:
        if number not in have:
            yield (
                ChangeKind.ADD_COLUMN,
                number,
                _with(shown, have | {number: replace(want[number], default=fills.get(number))}),
            )
        elif is_retyped(have[number], want[number]):
            yield ChangeKind.RETYPE_COLUMN, number, _with(shown, have | {number: want[number]})
    if (shown.ids, shown.key) != (goal.ids, goal.key):
        yield ChangeKind.REARRANGE, 0, replace(_with(shown, {number: have[number] for number in want}), key=goal.key)


def _with(shown: Definition, columns: dict[int, Column]) -> Definition:
    key = tuple(number for number in shown.key if number in columns)
    return Definition(replace(shown.table, columns=tuple(columns.values())), tuple(columns), key)


def redefined(tracked: Tracked, definition: Definition, is_stale: bool) -> Tracked:
    old, new = tracked.definition.columns, definition.columns
    changed = {number for number in old.keys() & new.keys() if not holds(new[number], old[number])}
    retyped = {number for number in old.keys() & new.keys() if new[number].native != old[number].native}
    tracked = replace(tracked, definition=definition)
    if (is_stale or changed) and not retyped.isdisjoint(definition.key):
        return restarted(tracked)  # Rows may have new keys, so a refresh would leave them under their old ones too.
    return stale(tracked) if is_stale or changed else tracked


def stale(tracked: Tracked) -> Tracked:
    return replace(tracked, want=tracked.want or Want.MENDING)


def restarted(tracked: Tracked) -> Tracked:
    return replace(tracked, emptying=Emptying.AFRESH, want=Want.SNAPSHOT, copy=None, is_owed_a_restart=False)


def truncated(tracked: Tracked, policy: SchemaPolicy) -> Tracked:
    """From here on the log has every row, so no snapshot is needed any more."""
    if policy is SchemaPolicy.IGNORE:
        return replace(tracked, is_owed_a_restart=True)
    return replace(tracked, emptying=Emptying.TRUNCATED, want=None, copy=None)


def afresh(earlier: Tracked | None, definition: Definition, since: object, is_asked: bool) -> Tracked:
    """A table that is new, or has come back. Nothing is known of its columns' past, so they are matched by name."""
    if earlier is None or earlier.shown is None:
        return Tracked(definition, None, since=since, want=Want.SNAPSHOT)
    shown, ids = earlier.shown, dict(zip(definition.table.names, definition.ids, strict=True))
    new_ids = {number: ids.get(column.name, -place) for place, (number, column) in enumerate(shown.columns.items(), 1)}
    shown = Definition(shown.table, tuple(new_ids.values()), tuple(new_ids[number] for number in shown.key))
    return restarted(Tracked(definition, shown, since=since, is_asked=is_asked or earlier.is_asked))
