"""A plan as stored. This is read for every attempt and listing, so it loads no options model."""

from __future__ import annotations

import json
from contextlib import suppress

from qanat.model.json import Json, require_format
from qanat.model.references import Reference
from qanat.plan.model import Overlap, Pipeline, Plan, Plugin, Role, Settings, Verification, named_by

_FORMAT = 1


def plan_to_json(plan: Plan) -> Json:
    """The result holds the job's secrets."""
    settings = plan.settings
    return {
        "format": _FORMAT,
        "settings": {**vars(settings), "tag_filter": dict(settings.tag_filter), "snapshots": list(settings.snapshots)},
        "pipelines": [_pipeline_to_json(pipeline) for pipeline in plan.pipelines],
        "secrets": list(plan.secrets),
        "warnings": list(plan.warnings),
        "env": plan.env,
    }


def plan_from_json(stored: Json) -> Plan:
    require_format(stored, _FORMAT, "plan")
    return Plan(
        _settings_from_json(stored["settings"]),
        tuple(map(_pipeline_from_json, stored["pipelines"])),
        tuple(stored["secrets"]),
        tuple(stored["warnings"]),
        stored["env"],
    )


def needs_from_store(stored: Json, pipeline: int) -> tuple[set[str], set[Reference]]:
    """As `named_by`. It is asked while an attempt is claimed, so a plan that cannot be read must not raise here."""
    with suppress(LookupError, TypeError, ValueError):
        return named_by(_pipeline_from_json(stored["pipelines"][pipeline - 1]).plugins)
    return set(), set()


def _settings_from_json(stored: Json) -> Settings:
    types = {"snapshots": tuple, "overlap": Overlap, "verification": Verification}
    return Settings(**stored | {name: type_(stored[name]) for name, type_ in types.items() if name in stored})


def _pipeline_to_json(pipeline: Pipeline) -> Json:
    return {
        "number": pipeline.number,
        "sources": [_plugin_to_json(source) for source in pipeline.sources],
        "sinks": [_plugin_to_json(sink) for sink in pipeline.sinks],
        "is_endless": pipeline.is_endless,
        "transforms": [_plugin_to_json(transform) for transform in pipeline.transforms],
    }


def _pipeline_from_json(stored: Json) -> Pipeline:
    return Pipeline(
        stored["number"],
        tuple(map(_plugin_from_json, stored["sources"])),
        tuple(map(_plugin_from_json, stored["sinks"])),
        stored["is_endless"],
        tuple(map(_plugin_from_json, stored["transforms"])),
    )


def _plugin_to_json(plugin: Plugin) -> Json:
    # Options are kept as text: the order of their keys sets the order of columns, and a JSON column may sort keys.
    return {
        **vars(plugin),
        "role": plugin.role.value,
        "inputs": list(plugin.inputs),
        "options": json.dumps(plugin.options),
        "table_options": json.dumps(plugin.table_options),
        "references": [[list(path), reference.to_json()] for path, reference in plugin.references.items()],
    }


def _plugin_from_json(stored: Json) -> Plugin:
    converted = {
        "role": Role(stored["role"]),
        "inputs": tuple(stored["inputs"]),
        "options": json.loads(stored["options"]),
        "table_options": json.loads(stored["table_options"]),
        "references": {tuple(path): Reference.from_json(each) for path, each in stored.get("references", ())},
    }
    return Plugin(**(stored | converted))
