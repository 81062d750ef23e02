"""Holds a program's arguments to the API's annotations, so that a wrong type is an error like any other."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

from qanat.model.errors import ConfigError

P = ParamSpec("P")
T = TypeVar("T")

_WORDS = {NoneType: "None", PathLike: "path", Mapping: "dict", Sequence: "list of str"}


def checking_types(*, but: Collection[str] = ()) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`but` names the parameters that have a check of their own."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        signature, hints = inspect.signature(function), get_type_hints(function)

        @wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> T:
            for name, value in signature.bind(*args, **kwargs).arguments.items():
                if name in hints and name not in but:
                    _require_type(name, value, _kinds_of(hints[name]))
            return function(*args, **kwargs)

        return checked

    return decorate


def _kinds_of(hint: Any) -> list[Any]:
    origin = get_origin(hint)
    if origin is Literal:  # Which words will do is checked later, as for the command.
        return [str]
    if origin in (UnionType, Union):
        return [kind for each in get_args(hint) for kind in _kinds_of(each)]
    return [origin or hint]


def _require_type(name: str, value: object, kinds: Sequence[Any]) -> None:
    if not any(_is_of(kind, value) for kind in kinds):
        wanted = " or ".join(_WORDS.get(kind, kind.__name__) for kind in kinds)
        # Not the value, which may hold a password.
        raise ConfigError(f"this {type(value).__name__} will not do", at=f"the argument {name}", fix=f"pass {wanted}")


def _is_of(kind: Any, value: object) -> bool:
    if kind is Sequence:  # Of names, for which a set or a frame's columns do as well.
        return isinstance(value, Collection) and all(isinstance(name, str) for name in value)
    if kind is Mapping:
        return isinstance(value, Mapping) and all(isinstance(name, str) for name in value)
    if isinstance(value, bool):
        return kind is bool
    return isinstance(value, int | float if kind is float else kind)
