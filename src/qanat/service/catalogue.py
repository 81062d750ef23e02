"""Every installed source, transform and sink, as its options model describes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from qanat.connectors.connectable import Connectable
from qanat.connectors.contract import Guarantee
from qanat.connectors.extras import missing_extra
from qanat.connectors.options import Options, SinkOptions, SourceOptions
from qanat.connectors.registry import options_model, package_of, plugin_names, registered_name
from qanat.model.errors import QanatError, UnknownName
from qanat.model.suggestions import did_you_mean
from qanat.plan.blocks import WIRING
from qanat.plan.env import EnvOptions
from qanat.plan.model import Role
from qanat.service.option_reference import Option, beyond, options_in, purpose_of
from qanat.transforms.contract import TransformOptions

_LINK = re.compile(r"\[([^\[\]]+)\]\(([\w/-]+\.md)(?:#[\w-]+)?\)")


@dataclass(frozen=True)
class Block:
    path: str
    """Of the option that holds it, with a dot at its end. Empty for a plugin's own."""
    purpose: str
    options: list[Option]
    repeats: list[str]
    """The options that it has just as the block around it has."""
    without_effect: dict[str, str]
    unsupported: dict[str, str]

    def names(self) -> Iterator[tuple[str, str]]:
        """Each spelling that a job may hold, with the path of what describes it."""
        for option in self.options:
            yield from ((name, self.path + option.name) for name in (option.name, *option.old_names))
        yield from ((name, self.path + name) for name in (*self.without_effect, *self.unsupported))


@dataclass(frozen=True)
class Entry:
    role: str
    name: str
    purpose: str = ""
    blocks: tuple[Block, ...] = ()
    guarantee: Guarantee | None = None
    """With its default options. None for a sink whose guarantee hangs on a required one."""
    runs_code: bool = False
    fault: str | None = None
    """Why its model cannot be loaded."""
    caveat: str | None = None
    package: str = ""
    missing_extra: str | None = None

    def options_like(self, word: str) -> dict[str, str]:
        """Their names and paths. The first of a name stands for all."""
        found: dict[str, str] = {}
        for name, path in (each for block in self.blocks for each in block.names() if word in each[0].casefold()):
            found.setdefault(name, path)
        return found


def plugins() -> list[Entry]:
    return [_entry(role, name) for role in Role for name in plugin_names(role)]


def entries() -> list[Entry]:
    return [*plugins(), _env()]


def named(name: str) -> list[Entry]:
    """In each role that it has."""
    if found := [_entry(role, registered) for role in Role if (registered := registered_name(role, name))]:
        return found
    fix = did_you_mean(name, [known for role in Role for known in plugin_names(role)])
    raise UnknownName(f"no plugin named {name[:100]!r} is installed here", fix=fix or "`qanat connectors` lists them")


def search(query: str) -> list[tuple[Entry, dict[str, str]]]:
    """Those that have each word in their name, role, purpose or options, with the options that have one."""
    found = []
    for entry in entries():
        about = f"{entry.name} {entry.role} {entry.purpose}".casefold()
        hits = {word: entry.options_like(word) for word in query.casefold().split()}
        if all(options or word in about for word, options in hits.items()):
            found.append((entry, {name: path for options in hits.values() for name, path in options.items()}))
    return found


def find(role: str, name: str) -> Entry:
    if role == "env":
        return _env()
    if role not in list(Role):
        raise UnknownName("a plugin is a source, a transform or a sink")
    if (registered := registered_name(role, name)) is None:
        fix = did_you_mean(name, plugin_names(role)) or "install the package that provides it"
        raise UnknownName(f"no {role} named {name[:100]!r} is installed here", fix=fix)
    return _entry(Role(role), registered)


@cache
def _env() -> Entry:
    return Entry("env", "env", purpose_of(EnvOptions), tuple(_blocks(EnvOptions, "", ())))


@cache
def _entry(role: Role, name: str) -> Entry:
    bare = Entry(role, name, package=package_of(role, name), missing_extra=missing_extra(name))
    try:
        model = options_model(role, name)
        blocks = (*_blocks(model, "", ()), *_blocks(WIRING[role], "", ()))
        runs_code = issubclass(model, TransformOptions) and model.runs_users_code
    except Exception as fault:  # A third party's package may fail in any way.
        return replace(bare, fault=fault.cause if isinstance(fault, QanatError) else f"{type(fault).__name__}: {fault}")
    described = replace(bare, purpose=blocks[0].purpose, blocks=blocks, runs_code=runs_code)
    with suppress(Exception):  # Either may hang on a required option.
        typical = model.typical() if issubclass(model, Connectable) else model.model_construct()
        if isinstance(typical, SinkOptions):
            return replace(described, guarantee=typical.guarantee(may_hold_checkpoint=True))
        if isinstance(typical, SourceOptions):
            return replace(described, caveat=typical.caveat())
    return described


def _blocks(model: type[Options], path: str, around: tuple[type[Options], ...]) -> Iterator[Block]:
    outer = around[-1] if around else Options
    own = beyond(model, outer)
    plain = (replace(option, description=_unlinked(option.description)) for option in own.values())
    yield Block(
        path,
        _unlinked(purpose_of(model)),
        sorted(plain, key=lambda option: not option.is_required),
        [name for name in options_in(model) if name not in own],
        {name: _unlinked(why) for name, why in model.without_effect.items() if outer.without_effect.get(name) != why},
        {name: _unlinked(fix) for name, fix in model.unsupported.items() if outer.unsupported.get(name) != fix},
    )
    for option in own.values():
        for nested in option.blocks:
            if nested not in (*around, model):
                yield from _blocks(nested, f"{path}{option.name}.", (*around, model))


def _unlinked(text: str) -> str:
    """The models link to pages of the manual, which a server does not serve."""
    return _LINK.sub(r"\1 (docs/\2)", text)
