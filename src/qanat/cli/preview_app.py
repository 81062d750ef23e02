"""The arguments of `qanat preview`."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
