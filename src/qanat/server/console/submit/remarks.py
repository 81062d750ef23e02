"""Errors and warnings, each with its place in the editor. Pure."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qanat.model.errors import QanatError
from qanat.service.drafts import FILE

_PLACE = re.compile(rf"{FILE}:([0-9]{{1,9}}):([0-9]{{1,9}})(?:: |$)")
_AROUND = 60
"""Characters that are quoted on each side of a place, since a whole job may stand on one line."""


@dataclass(frozen=True)
class Remark:
    cause: str
    fix: str | None = None
    where: str = ""
    """In words, beside the line or instead of one."""
    line: int = 0
    column: int = 0

    def quoted_from(self, text: str) -> tuple[str, str, str]:
        """Its line: before the place, the character there, and after it."""
        line = "".join(text.split("\n", self.line)[self.line - 1 : self.line])
        at = self.column - 1
        return line[max(at - _AROUND, 0) : at].lstrip(), line[at : at + 1] or " ", line[at + 1 : at + 1 + _AROUND]


def of_error(error: QanatError) -> Remark:
    where, line, column = _placed(str(error.at or ""))
    return Remark(error.cause, error.fix, where, line, column)


def of_text(warning: str) -> Remark:
    cause, line, column = _placed(warning)
    return Remark(cause, line=line, column=column)


def _placed(text: str) -> tuple[str, int, int]:
    found = _PLACE.match(text)
    return (text[found.end() :], int(found[1]), int(found[2])) if found else (text, 0, 0)
