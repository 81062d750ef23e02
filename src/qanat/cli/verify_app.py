"""The arguments of `qanat verify`."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
