"""From a planned plugin back to its validated options."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import cast

from qanat.connectors.options import Options, SinkOptions, SourceOptions
from qanat.connectors.registry import options_model
from qanat.model.suggestions import did_you_mean
from qanat.plan.model import Plan, Plugin, Role
from qanat.plan.referring import acceptable
from qanat.transforms.contract import TransformOptions


def options_of(plugin: Plugin) -> Options:
    """Unless the plugin is resolved, stand-ins take the place of its references and its connection's account."""
    model = options_model(plugin.role, plugin.name)
    return model.model_validate(acceptable(model, plugin.options, plugin.references, plugin.url))


def source_options(plugin: Plugin) -> SourceOptions:
    return cast(SourceOptions, options_of(plugin))


def sink_options(plugin: Plugin) -> SinkOptions:
    return cast(SinkOptions, options_of(plugin))


def _transform_model(transform: Plugin) -> type[TransformOptions]:
    return cast(type[TransformOptions], options_model(transform.role, transform.name))


def runs_users_code(transform: Plugin) -> bool:
    return _transform_model(transform).runs_users_code


def plugin_with_code(plan: Plan) -> Plugin | None:
    transforms = (transform for pipeline in plan.pipelines for transform in pipeline.transforms)
    return next(filter(runs_users_code, transforms), None)


class TableRules:
    """A transform's options for each table."""

    def __init__(self, transform: Plugin) -> None:
        from qanat.data.java.patterns import compile_pattern

        model = _transform_model(transform)
        self.keeps_tables_apart = model.keeps_tables_apart
        self._pattern = transform.table_pattern
        self._compiled = None if self._pattern is None else compile_pattern(self._pattern)
        self._own = None if self._pattern is None else cast(TransformOptions, options_of(transform))
        self._by_table = {path: model.model_validate(options) for path, options in transform.table_options.items()}

    def options_for(self, table_id: str) -> TransformOptions | None:
        if table_id in self._by_table:
            return self._by_table[table_id]
        return self._own if self._compiled and self._compiled.fullmatch(table_id) else None

    def all_options(self) -> list[TransformOptions]:
        return [*([self._own] if self._own else []), *self._by_table.values()]

    def unused_among(self, table_ids: Collection[str]) -> Iterator[str]:
        """A rule that masks a column must not go unused in silence, because of a slip in a table's name."""
        known = set(table_ids)
        for path in self._by_table:
            if path not in known:
                hint = did_you_mean(path, table_ids)
                yield f"table_transform names {path}, which does not reach it" + (f"; {hint}" if hint else "")
        if self._compiled and known and not any(map(self._compiled.fullmatch, known)):
            yield f"table_match_regex {self._pattern!r} matches the whole path of no table, such as {min(known)}"


def all_options(plugin: Plugin) -> list[Options]:
    return list(TableRules(plugin).all_options()) if plugin.role is Role.TRANSFORM else [options_of(plugin)]


def slow_imports(plan: Plan) -> list[str]:
    options = (each for pipeline in plan.pipelines for plugin in pipeline.plugins for each in all_options(plugin))
    return sorted({module for each in options for module in each.slow_imports()})
