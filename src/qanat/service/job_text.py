"""A stored plan as a job file, which plans the same again once its secrets are put back."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from qanat.connectors.registry import options_model
from qanat.jobfile.reading import read_job_text
from qanat.jobfile.writing import Plugins, to_hocon
from qanat.model.json import Json
from qanat.model.masking import MASK, Masker, sounds_secret
from qanat.model.records import DEFAULT_JOB_NAME
from qanat.plan.declarations import option_name
from qanat.plan.encoding import shade_of
from qanat.plan.model import Plan, Plugin, Role, Settings
from qanat.plan.transform_rules import EVERY_TABLE

_KEYED_BY_NAMES = frozenset({"fields", "field_mapper", "metadata_fields", "start_mode.offsets", "type", "field_type"})
"""Their keys are columns or topics, so an `author` there is no secret."""
_SECRET_IN_URL = re.compile(
    r"([?&;][\w.-]{0,40}(?:password|passwd|pwd|secret|token)\d?=)[^&;\s]*|(://[^:/@?\s]*:)[^/?\s]*(?=@)", re.IGNORECASE
)


def masked_text(plan: Plan) -> str:
    """Comments, includes and variables are gone, since the plan holds only what they came to."""
    env = _flat(plan.env)
    shaded = _shaded_keys(env)
    plugins = sorted((each for pipeline in plan.pipelines for each in pipeline.plugins), key=_place_in_file)
    by_id, mask = {plugin.id: plugin for plugin in plugins}, Masker(plan.secrets)

    def block(plugin: Plugin) -> tuple[str, Json]:
        wiring = _wiring(plugin, [by_id[each] for each in plugin.inputs], str(env.get("parallelism", 1)))
        return plugin.name, wiring | _own_options(plugin, mask, _as_options(shaded, plugin))

    sections = {role.value: Plugins([block(each) for each in plugins if each.role is role]) for role in Role}
    job = {"env": _env_as_run(env, plan.settings, mask)} | {name: it for name, it in sections.items() if it.blocks}
    return to_hocon(job) + "\n"


def _flat(env: Mapping[str, Json], prefix: str = "") -> dict[str, Json]:
    """`job { name = x }` is `job.name`, over which a flat key wins."""
    nested: dict[str, Json] = {}
    flat: dict[str, Json] = {}
    for key, value in env.items():
        if isinstance(value, dict) and (prefix or key in ("job", "shade")):
            nested |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return nested | flat


def _shaded_keys(env: Mapping[str, Json]) -> frozenset[str]:
    shade = {key: value for key, value in env.items() if key.startswith("shade.") and value != MASK}
    return shade_of(read_job_text(to_hocon({"env": shade}), {})).encoded_keys


def _as_options(keys: Collection[str], plugin: Plugin) -> set[str]:
    """The plan has each option under its present name."""
    if not keys:
        return set()
    model = options_model(plugin.role, plugin.name)
    return {option_name(model, model.old_names.get(key, key)) for key in keys}


def _env_as_run(env: Mapping[str, Json], settings: Settings, mask: Masker) -> dict[str, Json]:
    """A submission may have set the name and the priority. The plan's values are no longer shaded."""
    kept = {key: value for key, value in env.items() if not key.startswith("shade.")}
    if settings.name != DEFAULT_JOB_NAME or "job.name" in kept:
        kept["job.name"] = mask(settings.name)
    if settings.priority or "job.priority" in kept:
        kept["job.priority"] = settings.priority
    return kept


def _place_in_file(plugin: Plugin) -> int:
    return int(plugin.id.partition("[")[2].removesuffix("]"))


def _wiring(plugin: Plugin, feeders: list[Plugin], usual_parallelism: str) -> dict[str, Json]:
    inputs = [feeder.output_name for feeder in feeders if feeder.output_name]
    inherited = str(feeders[0].parallelism) if feeders else usual_parallelism
    wiring = {
        "plugin_input": inputs[0] if len(inputs) == 1 and "," not in inputs[0] else inputs,
        "plugin_output": plugin.output_name,
        "parallelism": str(plugin.parallelism) != inherited and plugin.parallelism,
        "table_match_regex": plugin.table_pattern != EVERY_TABLE and plugin.table_pattern,
    }
    return {key: value for key, value in wiring.items() if value}


def _own_options(plugin: Plugin, mask: Masker, shaded: Collection[str]) -> dict[str, Json]:
    def masked(options: Mapping[str, Json]) -> dict[str, Json]:
        return {key: MASK if key in shaded else _masked(value, mask, (key,)) for key, value in options.items()}

    options = masked(plugin.options)
    for (*steps, last), reference in plugin.references.items():
        holder: Json = options
        for step in steps:
            holder = holder[step]
        holder[last] = reference.to_json()
    if plugin.table_options:
        options["table_transform"] = [{"table_path": path} | masked(own) for path, own in plugin.table_options.items()]
    return options


def _masked(value: Json, mask: Masker, keys: tuple[str, ...]) -> Json:
    if isinstance(value, dict):
        return {key: _masked(each, mask, (*keys, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, mask, keys) for each in value]
    if value is None or isinstance(value, bool):
        return value
    if _lead_to_a_secret(keys):
        return MASK
    return _SECRET_IN_URL.sub(rf"\1\2{MASK}", mask(value)) if isinstance(value, str) else value


def _lead_to_a_secret(keys: tuple[str, ...]) -> bool:
    """Beyond those that the plan lists, since a map of properties may hold anything."""
    names_a_class = keys[-1].endswith("provider")
    return any(map(sounds_secret, keys)) and _KEYED_BY_NAMES.isdisjoint(keys) and not names_a_class
