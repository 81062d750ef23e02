"""What reading one job may cost. Job text can come from anyone who may submit, so every dimension has a bound."""

from __future__ import annotations

from qanat.model.errors import ConfigError, Location

MAX_FILE_BYTES = 4 * 1024 * 1024
"""Of a job file and all that it includes, together."""
MAX_NESTING = 64
MAX_VALUES = 200_000
MAX_EXPANDED_CHARACTERS = 16 * 1024 * 1024
MAX_SUBSTITUTION_CHAIN = 64
MAX_INCLUDES = 256
MAX_INCLUDE_DEPTH = 16


class Budget:
    """Counts what one stage of reading makes, and refuses before it is made."""

    def __init__(self) -> None:
        self._values = 0
        self._characters = 0

    @property
    def values_spent(self) -> int:
        return self._values

    def spend(self, at: Location, *, values: int = 0, characters: int = 0) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES:
            raise _too_much(at, f"{MAX_VALUES:,} values")
        if self._characters > MAX_EXPANDED_CHARACTERS:
            raise _too_much(at, f"{MAX_EXPANDED_CHARACTERS:,} characters")


def _too_much(at: Location, limit: str) -> ConfigError:
    return ConfigError(
        f"the job grows past the limit of {limit} here",
        at=at,
        fix="split the job, or look for substitutions that multiply each other",
    )


def too_large(at: Location) -> ConfigError:
    return ConfigError(
        f"the job is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB, included files counted",
        at=at,
        fix="check that this is a job file and not data, or split the job",
    )


def require_shallow(depth: int, at: Location) -> None:
    if depth > MAX_NESTING:
        raise ConfigError(
            f"objects and lists nest deeper than the limit of {MAX_NESTING} here",
            at=at,
            fix="look for brackets that are never closed, or a value that is substituted into itself",
        )
