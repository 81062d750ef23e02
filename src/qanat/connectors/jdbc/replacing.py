"""`REPLACE_DATA`: rows go to a shadow of their target, and take the place of its rows in one transaction."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from qanat.connectors.contract import Fence
from qanat.connectors.jdbc import shadows
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import CommitTable
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.preparing import Target
from qanat.connectors.jdbc.shadows import Replacement
from qanat.connectors.jdbc.swapper import Reference, Shadow, Swapper, linked
from qanat.data.table import TablePath
from qanat.model.errors import BadRow, JobError, concerning

log = logging.getLogger(__name__)

_OTHER_MODE = "DROP_DATA empties it first instead"
_TABLES_NAMED = 5


def check(catalog: Catalog[Any], targets: Sequence[Target]) -> None:
    """Refuse, before anything is written, the targets whose swap could not be whole or would harm other tables."""
    if not (existing := {target.path: target for target in targets if target.is_replaced and not target.is_created}):
        return
    swapper, referrers = catalog.swapper(), defaultdict(list)
    for reference in swapper.references(existing.keys()):
        referrers[reference.parent].append(reference)
    for path, target in existing.items():
        with target.blamed():
            if not swapper.is_plain_table(path):
                raise JobError("only the rows of a plain table can be replaced", fix="name the table that holds them")
            if not catalog.can_roll_back(path):
                cause = "its storage engine has no transactions, so its rows cannot be replaced at once"
                raise JobError(cause, fix=f"convert it to InnoDB; {_OTHER_MODE}")
            for reference in referrers[path]:
                if not _includes(target.written, reference.parent_columns):
                    raise JobError(
                        f"{reference.child} refers to its ({', '.join(reference.parent_columns)}), which the source "
                        "does not give, so replacing its rows would give them other values",
                        fix="copy those columns too, or upsert with APPEND_DATA",
                    )
            swapper.check(referrers[path])


def begin(catalog: Catalog[Any], targets: Sequence[Target], commits: CommitTable, fence: Fence) -> Replacement:
    """An earlier prepare's shadows hold no rows yet, and may lack a column."""
    session, swapper, replaced = catalog.session, catalog.swapper(), [each for each in targets if each.is_replaced]
    own = tuple(
        Shadow(shadows.shadow_path(each.path, commits.path, fence), each.path, each.written, tuple(each.mappings))
        for each in replaced
    )
    shadows.drop_abandoned(catalog, commits, own)
    for shadow, target in zip(own, replaced, strict=True):
        with target.blamed(), session.transaction():
            commits.hold()
            shadows.drop(session, shadow.path)
            swapper.create(shadow, target.table, target.always_written)
    return Replacement(commits.path, own)


def finish(catalog: Catalog[Any], replacement: Replacement, complete_ids: Collection[str], fence: Fence) -> None:
    """A swap commits with the note that it is done, so none happens twice. One that is refused stops no other."""
    session, swapper = catalog.session, catalog.swapper()
    commits = CommitTable(session, replacement.commit_table, fence)
    noted = commits.begin_finish()
    complete = [shadow for shadow in replacement.shadows if all(each in complete_ids for each in shadow.table_ids)]
    due = {shadow.target: shadow for shadow in complete if _note(shadow) not in noted}
    for shadow in due.values():
        with concerning(shadow.table_ids[0]), naming(shadow.target):
            shadows.require(catalog, shadow.path)
    groups = linked(due, swapper.references(due.keys())) if due else []
    swapper.set_up()
    refusals: dict[JobError, list[Shadow]] = {}
    for paths, references in groups:
        group = [due[path] for path in paths]
        try:
            with session.transaction():
                commits.hold()
                _swap(swapper, group, references)
                for shadow in group:
                    commits.note(_note(shadow))
                fence.confirm()
        except JobError as error:
            with suppress(JobError):  # A trigger may have ended the transaction.
                session.execute("ROLLBACK")
            refusals[error] = group
            log.warning("the old rows stay: %s", error)
        else:
            log.info("replaced the rows of %s", _named(group))
    shadows.drop_own(catalog, replacement.shadows, kept=chain.from_iterable(refusals.values()))
    if refusals:
        raise next(iter(refusals))


def _note(shadow: Shadow) -> str:
    return shadow.path.name.split("_")[2]


def _named(group: Sequence[Shadow]) -> str:
    more = f" and {len(group) - _TABLES_NAMED:,} more" if len(group) > _TABLES_NAMED else ""
    return ", ".join(str(shadow.target) for shadow in group[:_TABLES_NAMED]) + more


def _includes(names: Iterable[str], wanted: Iterable[str]) -> bool:
    """MySQL and SQLite keep a foreign key's columns in the letter case in which they were typed."""
    return set(map(str.lower, wanted)) <= set(map(str.lower, names))


def _swap(swapper: Swapper[Any], group: Sequence[Shadow], references: Sequence[Reference]) -> None:
    by_target = {shadow.target: shadow for shadow in group}
    with concerning(group[0].table_ids[0]), naming(_named(group)):
        swapper.lock(group, references)
        for reference in references:
            if not reference.is_left_to_server:
                _require_parents(swapper, reference, by_target.get(reference.child), by_target.get(reference.parent))
        try:
            swapper.swap(group, references)
        except BadRow as error:
            error.fix = "its old rows are still there. Mend that and resume the job, or start a new one"
            raise


def _require_parents(swapper: Swapper[Any], key: Reference, child: Shadow | None, parent: Shadow | None) -> None:
    """Of the rows as they will be. One that is not replaced, and has no parent even now, is left as it is."""
    if child and not _includes(child.names, key.columns):
        return
    session = swapper.session
    own, its = ([session.quote(name) for name in names] for names in (key.columns, key.parent_columns))

    def join(path: TablePath, alias: str) -> str:
        is_parent = " AND ".join(f"{alias}.{a} = c.{b}" for a, b in zip(its, own, strict=True))
        return f"JOIN {session.name_of(path)} {alias} ON {is_parent}"

    orphans = session.query(
        f"SELECT {', '.join(f'c.{name}' for name in own)} FROM {session.name_of(child.path if child else key.child)} c "
        f"{'' if child else join(key.parent, 'o')} LEFT {join(parent.path if parent else key.parent, 'n')} "
        f"WHERE n.{its[0]} IS NULL AND {' AND '.join(f'c.{name} IS NOT NULL' for name in own)} "
        f"LIMIT 1 {swapper.holding_rows}"
    )
    if orphans:
        row = ", ".join(f"{name} = {value}" for name, value in zip(key.columns, orphans[0], strict=True))
        raise JobError(
            f"a row of {key.child} with {row} would have no parent in {key.parent}, so the old rows stay",
            fix="mend such rows and resume the job, or replace both tables in a new one",
        )
