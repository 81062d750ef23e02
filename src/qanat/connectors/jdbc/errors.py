"""The refusals that every dialect tells apart, since callers act on them."""

from __future__ import annotations

from qanat.model.errors import BadRow, JobError

PARENTS_FIRST = (
    "with several readers a row can overtake its parent, so copy again with parallelism = 1. "
    "If this sink does not write the parent's table, copy that first"
)
"""The fix for a row that breaks a foreign key."""


class Denied(JobError):
    """The account lacks a privilege."""


class KeyConflict(BadRow):
    """A row's key is in the table already."""


class MissingDatabase(JobError):
    pass
