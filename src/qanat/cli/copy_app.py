"""The arguments of `qanat copy`."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
