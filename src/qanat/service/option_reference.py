"""What the options models say of themselves: for docs/options.md and for the console. Backticks mark literal text."""

from __future__ import annotations

import inspect
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic.fields import FieldInfo

from qanat.connectors.options import Options
from qanat.plan.declarations import Shape, alternatives, choices_of, element_of, fields_by_option, option_name, shape_of


@dataclass(frozen=True)
class Option:
    name: str
    type_name: str
    is_required: bool
    default: str
    """As a job would write it. Empty if there is none to tell of."""
    description: str
    old_names: tuple[str, ...]
    is_adjustable: bool
    """It may change when a run is resumed."""
    blocks: tuple[type[Options], ...]
    """The models of the objects that it holds."""

    def reads_like(self, other: Option) -> bool:
        mine, its = ((each.type_name, each.is_required, each.default, each.description) for each in (self, other))
        return mine == its


def purpose_of(model: type[Options]) -> str:
    return inspect.cleandoc(model.__doc__ or "")


@cache
def options_in(model: type[Options]) -> dict[str, Option]:
    adjustable = {option_name(model, name) for name in model.adjustable}
    return {
        name: Option(
            name,
            _type_name(field.annotation),
            field.is_required(),
            _default_of(field),
            field.description or "",
            tuple(old for old, new in model.old_names.items() if option_name(model, new) == name),
            name in adjustable,
            tuple(_models_in(field.annotation)),
        )
        for name, field in fields_by_option(model).items()
    }


def beyond(model: type[Options], other: type[Options]) -> dict[str, Option]:
    """Those of its options that the other lacks, or describes in another way."""
    known = options_in(other)
    return {name: it for name, it in options_in(model).items() if not (name in known and it.reads_like(known[name]))}


def _default_of(field: FieldInfo) -> str:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    if default in (None, "", [], (), {}) or isinstance(default, Options):
        return ""
    return f"{default}" if isinstance(default, str) and default.isprintable() else json.dumps(default, default=str)


def _type_name(annotation: Any) -> str:
    names = []
    for bare in alternatives(annotation):
        match shape := shape_of(bare):
            case Shape.CHOICE:
                names += [f"`{choice}`" for choice in choices_of(bare)]
            case Shape.LIST | Shape.MAP:
                names.append(f"{shape.name.lower()} of {_type_name(element_of(bare))}")
            case Shape.MODEL:
                names.append("object")
            case _:
                names.append(shape.name.lower())
    return " or ".join(names)


def _models_in(annotation: Any) -> Iterator[type[Options]]:
    for bare in alternatives(annotation):
        if shape_of(bare) is Shape.MODEL:
            yield bare
        elif shape_of(bare) in (Shape.LIST, Shape.MAP):
            yield from _models_in(element_of(bare))
