"""What is wrong with a cell or a header. The format that reads them adds the place."""

from __future__ import annotations

from qanat.model.errors import JobError


class BadCell(JobError):
    """`row` is the cell's index in the array that was given. `cause` holds its value."""

    def __init__(self, row: int, cause: str, fix: str | None = None) -> None:
        super().__init__(cause, fix=fix)
        self.row = row


class BadHeader(JobError):
    def __init__(self, cause: str, fix: str | None = None) -> None:
        super().__init__(cause, fix=fix)


class Refused(Exception):
    """A `BadCell` that has yet to be given the value as the file spells it."""

    def __init__(self, row: int, why: str, fix: str | None = None) -> None:
        super().__init__(why)
        self.row = row
        self.why = why
        self.fix = fix
