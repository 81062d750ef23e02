"""The tables of one source that a job has given up, so that its others can go on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qanat.model.errors import JobError, concerning


class FailedTables:
    """It may grow during an attempt. A reader passes over these tables, and still gives their marks."""

    def __init__(self, is_allowed: bool = False) -> None:
        self.is_allowed = is_allowed
        self.errors: dict[str, str] = {}
        """By table id."""

    def __contains__(self, table_id: object) -> bool:
        return table_id in self.errors

    @contextmanager
    def guarding(self, table_id: str) -> Iterator[None]:
        """Around one table's part of `describe` or `divide`. If the job allows it, an error ends only that part."""
        try:
            with concerning(table_id):
                yield
        except JobError as error:
            if not self.is_allowed:
                raise
            self.errors[table_id] = str(error)
