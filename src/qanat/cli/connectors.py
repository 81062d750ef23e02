"""`qanat connectors`."""

from __future__ import annotations

import json
import shutil
import textwrap
from collections.abc import Iterator, Sequence

from qanat.cli.shapes import PluginEntry
from qanat.cli.text import columns, say
from qanat.connectors.extras import how_to_install
from qanat.plan.model import Role
from qanat.service.catalogue import Block, Entry, named, plugins
from qanat.service.option_reference import Option


def show_connectors(name: str | None, as_json: bool) -> None:
    entries = plugins() if name is None else named(name)
    if as_json:
        say(json.dumps(list(map(_as_json, entries)), indent=2))
    elif name is None:
        say(_listing(entries))
    else:
        say("\n\n".join("\n".join(_description(entry)) for entry in entries))


def _listing(entries: Sequence[Entry]) -> str:
    rows = [("NAME", "ROLE", "PACKAGE", "GUARANTEE", "")]
    for entry in sorted(entries, key=lambda entry: (entry.role == Role.TRANSFORM, entry.name.lower())):
        lack = "cannot be loaded" if entry.fault else entry.missing_extra and f"needs the extra `{entry.missing_extra}`"
        rows.append((entry.name, entry.role, entry.package, _promise_of(entry), lack or ""))
    footer = "These guarantees are for the default options: `qanat check JOB` gives a job's own."
    return f"{columns(rows)}\n\n{footer}\n`qanat connectors NAME` shows a connector's options."


def _promise_of(entry: Entry) -> str:
    if entry.guarantee:
        return entry.guarantee.delivery
    if entry.role == Role.SINK and not entry.fault:
        return "depends on its options"
    return "may miss or repeat rows" if entry.caveat else ""


def _description(entry: Entry) -> Iterator[str]:
    yield f"{entry.name} {entry.role}, from {entry.package}"
    for paragraph in (
        entry.purpose,
        entry.fault and f"It cannot be loaded: {entry.fault}",
        entry.missing_extra and f"To run it, {how_to_install(entry.missing_extra)}",
        entry.guarantee and f"With its default options, {entry.guarantee}.",
        entry.caveat and f"Note that {entry.caveat}.",
    ):
        if paragraph:
            yield _wrapped(paragraph, 2)
    yield ""
    for block in entry.blocks:
        yield from _options_in(block)


def _options_in(block: Block) -> Iterator[str]:
    for option in block.options:
        default = "required" if option.is_required else option.default and f"default {option.default}"
        yield _wrapped(f"{block.path}{option.name} ({'; '.join(filter(None, (_type_of(option), default)))})", 2)
        yield _wrapped(option.description, 6)
    for title, names in (
        ("As outside it", block.repeats),
        ("Accepted without effect", block.without_effect),
        ("Refused", block.unsupported),
    ):
        if names:
            yield _wrapped(f"{title}: {', '.join(block.path + name for name in names)}", 2)


def _type_of(option: Option) -> str:
    return option.type_name.replace("` or `", " | ").replace("`", "")


def _wrapped(text: str, indent: int) -> str:
    width, margin = min(shutil.get_terminal_size().columns, 120), " " * indent
    return textwrap.fill(text, width, initial_indent=margin, subsequent_indent=margin, break_long_words=False)


def _as_json(entry: Entry) -> PluginEntry:
    promise = entry.guarantee
    return {
        "name": entry.name,
        "role": entry.role,
        "package": entry.package,
        "purpose": entry.purpose,
        "guarantee": {"delivery": promise.delivery, "reason": promise.reason} if promise else None,
        "caveat": entry.caveat,
        "missing_extra": entry.missing_extra,
        "error": entry.fault,
        "options": [
            {
                "name": block.path + option.name,
                "type": _type_of(option),
                "required": option.is_required,
                "default": option.default or None,
                "description": option.description,
            }
            for block in entry.blocks
            for option in block.options
        ],
    }
