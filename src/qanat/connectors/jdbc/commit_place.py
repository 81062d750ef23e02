"""Whether a sink can have a commit table and where, which decides the guarantee that it gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from qanat.connectors.contract import (
    Delivery,
    Fence,
    Guarantee,
)
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import CommitTable, definition, ensure_exists
from qanat.connectors.jdbc.preparing import Target
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions, replayed
from qanat.connectors.jdbc.sql_text import name_parts, unquoted
from qanat.data.table import TablePath
from qanat.model.errors import JobError


def decide(
    catalog: Catalog[Any], options: JdbcSinkOptions, targets: Sequence[Target], may_hold_checkpoint: bool
) -> tuple[Guarantee, TablePath | None]:
    """And the commit table that gives it, if any does. Changes nothing."""
    if not (may_hold_checkpoint and options.commit_table):
        cause = options.reason_not_to_hold_checkpoint()
    elif stuck := [t.path for t in targets if not t.is_created and not catalog.can_roll_back(t.path)]:
        cause = f"the storage engine of {stuck[0]} has no transactions"
    else:
        path = _path_for(catalog, options, targets)
        exists = catalog.has_table(path)
        if catalog.may_write(path, exists):
            proviso = "" if targets else ", provided that the query writes only to tables with transactions"
            return Guarantee(Delivery.EXACTLY_ONCE, f"rows commit with their checkpoint, in {path}{proviso}"), path
        cause = f"this account may not {'read, insert into and update' if exists else 'create'} {path}"
    if options.is_exactly_once:
        raise JobError(
            f"is_exactly_once cannot be kept: {cause}",
            fix="put that right (commit_table can name another place), or remove is_exactly_once",
        )
    return replayed(cause, is_keyed=bool(targets) and all(t.absorbs_replays for t in targets)), None


def _path_for(catalog: Catalog[Any], options: JdbcSinkOptions, targets: Sequence[Target]) -> TablePath:
    path = beside(targets[0].path if targets else None, catalog, options.commit_table)
    # A checkpoint that outlived its rows would hide their loss. One that goes with them fails the job.
    return replace(path, name=f"{path.name}_unlogged") if _are_emptied_by_crash(catalog, targets) else path


def opened(
    catalog: Catalog[Any], options: JdbcSinkOptions, targets: Sequence[Target], path: TablePath | None, fence: Fence
) -> CommitTable:
    """Created, if it is missing. A sink that holds no checkpoint still needs it to replace rows."""
    path = path or _path_for(catalog, options, targets)
    if not catalog.has_table(path):
        is_volatile = _are_emptied_by_crash(catalog, targets)
        ensure_exists(catalog, definition(path), partial(catalog.let_crash_empty, path) if is_volatile else None)
    return CommitTable(catalog.session, path, fence)


def beside(target: TablePath | None, catalog: Catalog[Any], name: str) -> TablePath:
    """Unless the name says where it is."""
    parts = [unquoted(part) for part in name_parts(name)]
    return replace(target, name=parts[0]) if target and len(parts) == 1 else catalog.path_of(parts)


def _are_emptied_by_crash(catalog: Catalog[Any], targets: Sequence[Target]) -> bool:
    return catalog.is_any_emptied_by_crash([target.path for target in targets if not target.is_created])
