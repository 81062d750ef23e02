"""The part of the surface that users write in files and in their environment."""

import re
import tomllib
from pathlib import Path
from typing import get_args

from pydantic import AliasChoices, BaseModel

import qanat
from qanat.server.config.engine import VOCABULARY
from qanat.workflows import loading
from qanat.workflows.definition import Settings
from qanat.workflows.resources import MODELS
from qanat.workflows.steps import STEP_TYPES, BaseStep

_VARIABLE = re.compile(r'"(_?(?:QANAT|SEATUNNEL|HAZELCAST)_[A-Z_]+)"')
_BETWEEN_OUR_PROCESSES = {"_QANAT_RESERVED_FILE"}


def variables():
    sources = (path.read_text() for path in Path(qanat.__file__).parent.rglob("*.py"))
    found = {name for text in sources for name in _VARIABLE.findall(text)} - _BETWEEN_OUR_PROCESSES
    yield from sorted(f"${name}{'*' * name.endswith('_')}" for name in found)
    yield from (f"$PYDS_{name}" for name in sorted(loading._SDK_SETTINGS))


def server_keys():
    return sorted(name for name in VOCABULARY.used if name.startswith("qanat."))


def workflow_keys():
    yield from _keys("workflow", Settings)
    yield from _keys("any step", BaseStep)
    for name, model in sorted(STEP_TYPES.items()):
        yield from _keys(f"{name} step", model, inherited=BaseStep.model_fields)
    for kind, model in sorted(MODELS.items()):
        yield from _keys(kind, model)


def packaging():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for group, names in sorted(project["entry-points"].items()):
        yield from (f"{group}: {name}" for name in sorted(names))
    yield from (f"qanat[{extra}]" for extra in sorted(project["optional-dependencies"]))


def _keys(place, model, inherited=(), prefix=""):
    """With their defaults, since a definition is stored without them."""
    for name, field in sorted(model.model_fields.items()):
        if name in inherited:
            continue
        alias = field.validation_alias
        spellings = alias.choices if isinstance(alias, AliasChoices) else [alias or name]
        default = (
            "required" if field.is_required() else f"by default {_shown(field.get_default(call_default_factory=True))}"
        )
        yield f"{place}: {prefix}{' or '.join(spellings)}, {default}"
        for inner in dict.fromkeys(_models_in(field.annotation)):
            if inner is not model:
                yield from _keys(place, inner, prefix=f"{prefix}{name}.")


def _shown(default):
    return "empty" if default in ("", (), [], {}, frozenset()) else default


def _models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _models_in(part)
