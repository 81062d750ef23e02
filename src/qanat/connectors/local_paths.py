"""Options that name a file on the worker: how they are declared and confined, and what to say if it is missing."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, get_args

from qanat.connectors.options import OptionError, Options, models_within
from qanat.model.confinement import Confinement, OutOfBounds

_IS_LOCAL = object()
LocalPath = Annotated[str, _IS_LOCAL]
"""The type of an option that names a file or folder on the worker. Declaring it so confines it."""


def missing_path_fix(correction: str = "correct the path") -> str:
    """In a cluster, the path may well exist on the user's own machine."""
    return (
        f"{correction}. It was looked for on {socket.gethostname()}; in a cluster, put it on every worker, "
        "or choose the workers that have it with tag_filter"
    )


@contextmanager
def blaming_option(*path: str | int) -> Iterator[None]:
    """For `Options.stay_within`."""
    try:
        yield
    except OutOfBounds as error:
        raise OptionError(error.cause, *path, fix=error.fix) from None


def declared_paths(model: type[Options]) -> list[str]:
    """The names of its fields that hold a `LocalPath`, or a list of them."""
    fields = model.model_fields.items()
    return [name for name, field in fields if any(map(_is_local, (field.annotation, *field.metadata)))]


def trespass_of(options: Options) -> OptionError | None:
    """The first option that this process's confinement rules out."""
    if not (confinement := Confinement.from_environment()).is_on:
        return None
    for above, each in models_within(options):
        try:
            for name in declared_paths(type(each)):
                value = getattr(each, name) or []
                with blaming_option(name):
                    for path in [value] if isinstance(value, str) else value:
                        confinement.require_path(path)
            each.stay_within(confinement)
        except OptionError as error:
            return OptionError(error.cause, *above, *error.path, fix=error.fix)
    return None


def _is_local(annotation: object) -> bool:
    return annotation is _IS_LOCAL or any(map(_is_local, get_args(annotation)))
