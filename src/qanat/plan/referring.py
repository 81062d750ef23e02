"""How a job names a secret or a connection, and what stands for either until an attempt resolves it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from qanat.connectors.connectable import Connectable
from qanat.connectors.options import Options
from qanat.jobfile.tree import Node, ObjectNode, Scalar
from qanat.model.environment import OWN_VARIABLES
from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.model.masking import MASK
from qanat.model.references import Origin, Reference
from qanat.plan.explaining import BAD_OPTION
from qanat.plan.lookup import Lookup
from qanat.plan.model import OptionPath

_FORMS = 'write { env = VARIABLE }, { file = "/path" } or { secret = name }'
_LONGEST_NAME = 4096


def looks_like_reference(node: Node) -> bool:
    return isinstance(node, ObjectNode) and len(node.members) == 1 and next(iter(node.members)) in list(Origin)


def reference_at(node: ObjectNode, subject: str) -> Reference:
    """No error repeats what is written, which may be the secret itself."""
    named = node.get(key := next(iter(node.members), ""))
    if not (looks_like_reference(node) and isinstance(named, Scalar)):
        raise ConfigError(f"{subject} is neither text nor a reference", at=node.at, fix=_FORMS, code=BAD_OPTION)
    name = named.text.strip()
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()) or (key == Origin.ENV and "=" in name):
        raise ConfigError(f"{subject} refers to no valid name", at=named.at, fix=_FORMS, code=BAD_OPTION)
    if key == Origin.ENV and name in OWN_VARIABLES:
        cause = f"{name} is Qanat's own, and is never given out"
        raise ConfigError(cause, at=named.at, fix="give the job a secret of its own", code=BAD_OPTION)
    return Reference(Origin(key), name)


def secret_entries(
    model: type[Options], option: str, entries: ObjectNode, keys: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], ObjectNode]]:
    """The references in a map, in which a key with dots may be written as objects within objects."""
    for key in entries.members:
        if isinstance(node := entries.get(key), ObjectNode):
            if looks_like_reference(node) and model.stand_in(option, ".".join((*keys, key))):
                yield (*keys, key), node
            else:
                yield from secret_entries(model, option, node, (*keys, key))


def references_in(value: Json, path: OptionPath = ()) -> Iterator[tuple[OptionPath, Reference]]:
    if isinstance(value, Reference):
        yield path, value
    elif isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from references_in(inner, (*path, step))


def with_values(values: dict[str, Json], changes: Mapping[OptionPath, Json]) -> dict[str, Json]:
    for path, value in changes.items():
        values = _with_value(values, path, value)
    return values


def _with_value(within: Json, path: OptionPath, value: Json) -> Json:
    if not path:
        return value
    changed = within.copy()
    changed[path[0]] = _with_value(within[path[0]], path[1:], value)
    return changed


def stand_ins(model: type[Options], references: Mapping[OptionPath, Reference]) -> dict[OptionPath, str]:
    return {path: model.stand_in(str(path[0]), ".".join(map(str, path[1:]))) or MASK for path in references}


def acceptable(
    model: type[Options], values: dict[str, Json], references: Mapping[OptionPath, Reference], url: str | None = None
) -> dict[str, Json]:
    """What the model can validate. `url` is that of the named connection, if that is known."""
    values = with_values(values, stand_ins(model, references))
    if issubclass(model, Connectable) and (name := values.get("connection")) and "url" not in values:
        return values | model.connection_values(url or model.nowhere(name))
    return values


def require_sole_address(model: type[Options], lookup: Lookup, owner: str) -> None:
    if not (issubclass(model, Connectable) and "connection" in lookup.options):
        return
    for option in (*model.connection_values(""), *model.kept_from_jobs):
        if written := lookup.options.get(option):
            raise ConfigError(
                f"{owner} names a connection, so it cannot also set {written.key!r}",
                at=written.member.key_at,
                fix="remove one of the two. Driver parameters belong in the connection's URL",
                code=BAD_OPTION,
            )
