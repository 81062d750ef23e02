"""Which documents are sealed, and what is left of each in the clear. See `sealing.py`."""

from __future__ import annotations

from collections.abc import Callable, Collection

from qanat.model.json import Json
from qanat.model.masking import MASK, Masker
from qanat.model.workflows import ResourceKind
from qanat.store.sealing import Seals

_MASKED_IN_A_STEP = {"command": MASK, "definition": MASK, "sql": MASK, "config": MASK, "url": f"http://{MASK}"}
_LEFT_OUT_OF_A_STEP = (
    *("input_params", "output_params", "variables", "pre_statements", "post_statements"),
    *("http_params", "http_headers", "http_body"),
)


def holds_secrets(plan: Json) -> bool:
    """A step's order always may, since nobody knows what a script spells out."""
    return isinstance(plan, dict) and bool("step" in plan or plan.get("secrets"))


def sealed_plan(seals: Seals, plan: Json) -> Json:
    """Or a step's order."""
    if not holds_secrets(plan):
        return plan
    if "step" in plan:
        return seals.sealed(plan, {"format": plan["format"]})
    pipelines = [
        pipeline | {role: list(map(_bare_plugin, pipeline[role])) for role in ("sources", "transforms", "sinks")}
        for pipeline in plan["pipelines"]
    ]
    shown = _masked({name: plan[name] for name in ("settings", "env")}, Masker(plan["secrets"]))
    shown["settings"] |= {
        name: plan["settings"][name] for name in ("overlap", "verification") & plan["settings"].keys()
    }
    return seals.sealed(plan, plan | shown | {"pipelines": pipelines, "secrets": [], "warnings": []})


def _bare_plugin(plugin: Json) -> Json:
    return plugin | {"options": "{}", "table_options": "{}", "references": []}


def sealed_prepared(seals: Seals, prepared: Json, secrets: Collection[str]) -> Json:
    """Its shares hold the job's queries, into which a secret parameter may have been put."""
    if not secrets:
        return prepared
    mask = Masker(secrets)
    shares = [[source, share | {"work": _masked(share["work"], mask)}] for source, share in prepared["shares"]]
    return prepared if shares == prepared["shares"] else seals.sealed(prepared, prepared | {"shares": shares})


def sealed_definition(seals: Seals, definition: Json) -> Json:
    """The outline has the graph and the settings, and none of what the steps run or are given."""
    outline = {
        "format": definition["format"],
        "workflow": _without(definition["workflow"], ("param", "output_params")),
        "tasks": [
            {name: _MASKED_IN_A_STEP.get(name, value) for name, value in _without(step, _LEFT_OUT_OF_A_STEP).items()}
            for step in definition["tasks"]
        ],
    }
    secrets = definition.get("secrets")
    return seals.sealed(definition, _masked(outline, Masker(secrets)) if secrets else outline)


def sealed_values(seals: Seals, values: Json) -> Json:
    """All of them, since a parameter of any name may have been made from a secret one."""
    return seals.sealed(values, _bare_values(values)) if values else values


def sealed_start(seals: Seals, start: Json) -> Json:
    if not (start["values"] or start["inherited"]):
        return start
    return seals.sealed(start, start | {name: _bare_values(start[name]) for name in ("values", "inherited")})


def _bare_values(values: Json) -> Json:
    return {name: [None, [MASK, True]] for name in values}


def sealed_resource(seals: Seals, kind: ResourceKind, body: Json) -> Json:
    match kind:
        case ResourceKind.SECRET:
            return seals.sealed(body, {"value": MASK})
        case ResourceKind.ENVIRONMENT:
            return seals.sealed(body, {"script": MASK})
        case ResourceKind.PROJECT if body.get("param"):
            return seals.sealed(body, {"param": dict.fromkeys(body["param"], MASK)})
        case ResourceKind.CHANNEL if body.get("url"):
            return seals.sealed(body, body | {"url": f"{body['url'].partition('://')[0][:20]}://{MASK}"})
    return body


def _without(values: dict[str, Json], names: Collection[str]) -> dict[str, Json]:
    return {name: value for name, value in values.items() if name not in names}


def _masked(value: Json, mask: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {name: _masked(each, mask) for name, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, mask) for each in value]
    return mask(value) if isinstance(value, str) else value
