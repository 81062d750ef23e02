"""What several forms read from their fields."""

from __future__ import annotations

from qanat.model.errors import ConfigError


def pairs_in(text: str, what: str) -> dict[str, str]:
    """One name=value a line."""
    pairs = {}
    for number, line in enumerate(text.split("\n"), 1):
        name, equals, value = line.partition("=")
        if name.strip() and equals:
            pairs[name.strip()] = value
        elif line.strip():  # It is not repeated, since it may be a secret.
            raise ConfigError(f"line {number} of the {what} has no name", fix="write each as name=value")
    return pairs
