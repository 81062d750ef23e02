"""Which options of a transform's block apply to which tables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from qanat.connectors.options import Options
from qanat.jobfile.tree import ListNode, Node, ObjectNode, Scalar
from qanat.model.errors import ConfigError
from qanat.plan.binding import Bound
from qanat.plan.blocks import Block, shared_keys
from qanat.plan.explaining import BAD_OPTION
from qanat.plan.lookup import look_up

EVERY_TABLE = "(?s).*"
_EXAMPLE = 'write table_transform = [{ table_path = "db.table", ... }]'


@dataclass(frozen=True)
class Rules:
    own: Bound[Options] | None
    """None if the transform needs options, and only single tables are given any. The rest then pass unchanged."""
    table_pattern: str | None
    by_table: dict[str, Bound[Options]]


def read_rules(
    block: Block, model: type[Options], bind: Callable[[ObjectNode, frozenset[str]], Bound[Options]]
) -> Rules:
    """`bind` reads an object against `model`, and is told which of its keys are someone else's."""
    by_table: dict[str, Bound[Options]] = {}
    for entry in _entries(block):
        path = entry.get("table_path") if isinstance(entry, ObjectNode) else None
        if not isinstance(entry, ObjectNode) or not isinstance(path, Scalar):
            raise ConfigError("this entry names no table", at=entry.at, fix=_EXAMPLE, code=BAD_OPTION)
        if path.text in by_table:
            cause = f"table_transform has two entries for {path.text}"
            raise ConfigError(cause, at=path.at, fix="put the second in a transform of its own", code=BAD_OPTION)
        by_table[path.text] = bind(entry, frozenset({"table_path"}))
    try:
        own = bind(block.node, shared_keys(block.role))
    except ConfigError:
        written = look_up(model, block.node)
        if not by_table or written.options or written.unsupported:
            raise
        return Rules(None, None, by_table)
    return Rules(own, block.table_pattern or EVERY_TABLE, by_table)


def _entries(block: Block) -> tuple[Node, ...]:
    entries = block.node.get("table_transform")
    if entries is not None and not isinstance(entries, ListNode):
        raise ConfigError("table_transform must be a list", at=entries.at, fix=_EXAMPLE, code=BAD_OPTION)
    return entries.items if entries else ()
