"""The changes to a value that a job may accept, by `allow_loss`, where its target cannot hold it as it is."""

from enum import StrEnum


class Loss(StrEnum):
    ROUNDING = "ROUNDING"
    TRUNCATION = "TRUNCATION"
    NUL_CHARACTERS = "NUL_CHARACTERS"
    EMPTY_AS_NULL = "EMPTY_AS_NULL"
