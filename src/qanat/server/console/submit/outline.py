"""A checked job's plan as the page shows it, with its secrets masked. Pure."""

from __future__ import annotations

from dataclasses import dataclass

from qanat.connectors.contract import Delivery, Guarantee
from qanat.data.table import Table
from qanat.plan.model import Plugin, Role
from qanat.plan.plugins import options_of
from qanat.server.console.drawing.graph import Drawing, Node, draw
from qanat.service.drafts import Review

_MOST_PLUGINS = 60
_MOST_TABLES = 10


@dataclass(frozen=True)
class TableLine:
    id: str
    column_count: int
    key: str


@dataclass(frozen=True)
class Part:
    pipeline: int
    plugin: Plugin
    summary: str
    tables: list[TableLine]
    tables_left_out: int
    guarantee: Guarantee | None

    @property
    def tone(self) -> str:
        if self.guarantee is None:
            return "idle"
        return "warn" if self.guarantee.delivery is Delivery.AT_LEAST_ONCE else "good"


@dataclass(frozen=True)
class Outline:
    name: str
    is_streaming: bool
    pipeline_count: int
    parts: list[Part]
    parts_left_out: int
    drawing: Drawing | None


def outline_of(review: Review) -> Outline:
    plan = review.plan
    plugins = [(pipeline.number, plugin) for pipeline in plan.pipelines for plugin in pipeline.plugins]
    parts = [_part(number, plugin, review) for number, plugin in plugins[:_MOST_PLUGINS]]
    left_out = len(plugins) - len(parts)
    name, drawing = review.mask(plan.settings.name), None if left_out else _drawn(parts)
    return Outline(name, plan.settings.is_streaming, len(plan.pipelines), parts, left_out, drawing)


def _part(pipeline: int, plugin: Plugin, review: Review) -> Part:
    mask = review.mask

    def line(table: Table) -> TableLine:
        key = ", ".join(table.unique_keys[0].columns) if table.unique_keys else ""
        return TableLine(mask(table.id), len(table.columns), mask(key))

    tables = () if plugin.role is Role.SINK else review.findings.tables.get(plugin.id, ())
    summary = "" if plugin.role is Role.TRANSFORM else mask(options_of(plugin).summary())
    guarantee = review.findings.guarantees.get(plugin.id)
    shown = list(map(line, tables[:_MOST_TABLES]))
    masked = guarantee and Guarantee(guarantee.delivery, mask(guarantee.reason))
    return Part(pipeline, plugin, summary, shown, len(tables) - len(shown), masked)


def _drawn(parts: list[Part]) -> Drawing | None:
    nodes = {
        part.plugin.id: Node(part.plugin.name, part.guarantee.delivery if part.guarantee else part.plugin.id, part.tone)
        for part in parts
    }
    return draw(nodes, [(feeder, part.plugin.id) for part in parts for feeder in part.plugin.inputs])
