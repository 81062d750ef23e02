"""Looks at a copy's databases. It lists tables, and describes none: that is left to the job."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from qanat.connectors.jdbc.bookkeeping import is_ours_by_name, users_paths
from qanat.connectors.jdbc.endpoint import JdbcEndpoint
from qanat.connectors.jdbc.errors import MissingDatabase
from qanat.data.table import TablePath
from qanat.model.errors import ConfigError, JobError
from qanat.service import globs
from qanat.service.copying.naming import Surroundings, with_password
from qanat.service.copying.places import Database

_FIX_OF_A_REFUSED_LOGIN = "check user and password"


@dataclass(frozen=True)
class Sight:
    database: Database
    """With the password that let us in."""
    server: str | None = None
    home: TablePath | None = None
    """Where a name with no database or schema is. None if the database is missing, or could not be seen."""
    tables: Sequence[TablePath] = ()
    views: dict[str, TablePath] = field(default_factory=dict)
    """By the pattern that names each."""


def look_at_source(database: Database, patterns: Sequence[str], around: Surroundings) -> Sight:
    try:
        return _look(database, "FROM", patterns, around)
    except MissingDatabase as error:
        raise ConfigError(error.cause, at="FROM", fix="correct the name") from None


def look_at_target(database: Database, around: Surroundings) -> Sight:
    if database.address.product.is_file:
        folder = Path(database.address.database or "").parent
        if not os.path.isdir(folder):  # noqa: PTH112 - `Path.is_dir` raises for a closed folder.
            raise ConfigError(f"there is no folder {folder}", at="TO", fix="make it, or correct the path")
    return _look(database, "TO", None, around)


def _look(database: Database, side: str, patterns: Sequence[str] | None, around: Surroundings) -> Sight:
    try:
        return _sight_of(database, patterns)
    except JobError as error:
        if isinstance(error, MissingDatabase) and patterns is None:  # The job makes it.
            return Sight(database)
        error.at = error.at or side
        if "password" in database.connection or not (error.fix or "").startswith(_FIX_OF_A_REFUSED_LOGIN):
            raise
        if not (password := around.ask_password(f"{database.address.user} at {database}")):
            error.fix = f"put the password in QANAT_{side}_PASSWORD, and check the user"
            raise
    return _look(with_password(database, side, password), side, patterns, around)


def _sight_of(database: Database, patterns: Sequence[str] | None) -> Sight:
    endpoint = JdbcEndpoint(database.address)
    with endpoint.connect(None) as session:
        catalog = endpoint.dialect.catalog(session)
        home = catalog.path_of(["table"])
        if patterns is None:
            return Sight(database, catalog.server(), home)
        listed = [path for path in catalog.paths() if path.database == home.database]
        views = {}
        for pattern in patterns:
            if not any(globs.matches(pattern, path) for path in listed):
                schema, name = globs.parts_of(pattern)
                path = TablePath(home.database, home.schema if schema == "*" else home.schema and schema, name)
                if globs.matches(pattern, path) and not is_ours_by_name(path) and catalog.table(path):
                    views[pattern] = path
        return Sight(database, catalog.server(), home, users_paths(listed), views)
