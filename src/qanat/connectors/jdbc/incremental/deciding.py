"""Whether a table goes on from its cursor, or is read whole. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from qanat.connectors.incremental import Reception
from qanat.model.cursors import Cursor
from qanat.model.errors import JobError
from qanat.model.json import Json


@dataclass(frozen=True)
class Reach:
    """A cursor's `state`. It is stored, so fields are only ever added."""

    top: str | None = None
    """The greatest value that has been read."""
    floor: str | None = None
    """No row below this is looked at again."""
    seen: str | None = None
    """The fingerprints of the rows that were read from `floor` to `top`, and with no value. None: they come again."""
    columns: Sequence[str] = ()
    places: Sequence[str] = ()
    """Its targets, if they are tables."""
    types: Sequence[str] = ()
    """Of `columns`."""
    written: Sequence[str] = ()
    """The columns of its targets that were filled."""

    @classmethod
    def of(cls, cursor: Cursor) -> Reach | None:
        if cursor.state is not None:
            return cls(**cursor.state)
        return None if cursor.value is None else cls(cursor.value, cursor.value)  # It was set by hand.

    def to_json(self) -> Json:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}


@dataclass(frozen=True)
class Course:
    before: Cursor
    start: Reach | None = None
    """None: the table is read whole."""
    repeats: bool = False
    """All its rows come again in every run."""
    warning: str | None = None


def course_of(
    column: str | None, columns: Sequence[str], saved: Cursor | None, reception: Reception, mirrors_deletes: bool
) -> Course:
    if mirrors_deletes and not reception.can_be_replaced:
        fix = "remove incremental.mirror_deletes, or capture its changes instead"
        raise JobError("it goes to a sink from which no row can be deleted", fix=fix)
    reach = Reach.of(saved) if saved else None
    if saved and reach and reception.is_replaced and not _misfit(saved, reach, column, reception):
        return Course(replace(saved, is_outdated=True))  # Should this run fail, the swap may have happened or not.
    if lapse := _lapse(saved, reach, column, reception) if saved and reach else None:
        saved = reach = None
    warning = f"{lapse}, so it is copied whole" if lapse else None

    if column is None or (mirrors_deletes and not reception.absorbs_repeats):
        if saved is None and not mirrors_deletes:
            _require_no_doubles(reception, lapse or "it has no cursor column, so each run would replace them")
        if not reception.can_be_replaced:
            warning = "it has no cursor column, so each run sends all its rows again"
        return Course(saved or Cursor(), repeats=True, warning=warning)
    if saved is None or reach is None:
        _require_no_doubles(reception, lapse or "no cursor says which")
        return Course(Cursor(column), warning=warning)
    if saved.column is None and saved.state is not None:  # Until now, each run has copied it whole.
        return Course(saved, repeats=True)
    if saved.is_outdated:
        return Course(saved, repeats=True, warning="a full copy has begun since its last run, so it is copied whole")
    return _going_on(saved, reach, columns, reception)


def _going_on(saved: Cursor, reach: Reach, columns: Sequence[str], reception: Reception) -> Course:
    added = [name for name in columns if reach.columns and name not in reach.columns]
    added += (name for name in reception.written if reach.written and name not in reach.written)
    added += reception.gained
    if added and reception.absorbs_repeats:
        # Should this run fail, the next may no longer see that the column is new.
        return Course(
            replace(saved, is_outdated=True), warning=f"it has the new column {added[0]}, so it is copied whole"
        )
    warning = None
    if reception.is_empty and saved.state and reach.top is not None:
        warning = f"its target is empty, and the rows up to {reach.top} come again only after: qanat cursor reset"
    elif added:
        warning = f"the rows that were copied earlier lack its new column {added[0]}, until the target is replaced"
    elif reach.seen is None and saved.state is not None and not reception.absorbs_repeats:
        warning = "its target no longer upserts, so the rows within the look-back come a second time"
    return Course(saved, reach, warning=warning)


def _lapse(saved: Cursor, reach: Reach, column: str | None, reception: Reception) -> str | None:
    """Why the cursor no longer says what the targets hold."""
    if reception.starts_afresh:
        return "its target is new, or is emptied by its save mode"
    return _misfit(saved, reach, column, reception)


def _misfit(saved: Cursor, reach: Reach, column: str | None, reception: Reception) -> str | None:
    if moved := [place for place in reception.places if saved.state and place not in reach.places]:
        return f"its cursor was not kept for the target {moved[0]}"
    if saved.column not in (None, column):
        return f"its cursor was kept for the column {saved.column}"
    return None


def _require_no_doubles(reception: Reception, why: str) -> None:
    if reception.would_double:
        raise JobError(
            f"its target has rows already and no key to upsert by, and {why}",
            fix="empty the target, or replace its rows once with --replace or REPLACE_DATA; "
            "or say where to start, with: qanat cursor set",
        )
