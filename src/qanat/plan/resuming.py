"""Decides whether an edited job file may carry on a stored run."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator

from qanat.connectors.registry import options_model
from qanat.model.errors import ConfigError
from qanat.plan.declarations import fields_by_option, option_name
from qanat.plan.locating import is_same_database
from qanat.plan.model import Plan, Plugin


def require_resumable(stored: Plan, new: Plan, prepared_pipelines: Collection[int]) -> None:
    """A run's tasks and checkpoints hang on its shape, and a prepared pipeline's splits on its options."""
    before, after = _plugins_by_id(stored), _plugins_by_id(new)
    file = new.pipelines[0].sources[0].at.rsplit(":", 2)[0]
    if stored.settings.is_streaming != new.settings.is_streaming:
        raise _refusal("job.mode has changed", file)
    if stored.settings.verification.moves_rows != new.settings.verification.moves_rows:
        raise _refusal("job.verify has changed between copying and only comparing", file)
    if stored.settings.rejects_path and not new.settings.rejects_path and prepared_pipelines:
        raise _refusal("rejects.path has gone, and files may be waiting to be shown there", file)
    for _, plugin in after.values():
        if plugin.id not in before:
            raise _refusal(f"{plugin.title} is new", plugin.at)
    for _, plugin in before.values():
        if plugin.id not in after:
            raise _refusal(f"{plugin.label} is no longer in the job", file)
    for pipeline, plugin in after.values():
        old_pipeline, old_plugin = before[plugin.id]
        if old_plugin.name != plugin.name:
            raise _refusal(f"{plugin.title} stands where {old_plugin.title} was", plugin.at)
        if (old_pipeline, old_plugin.inputs, old_plugin.output_name) != (pipeline, plugin.inputs, plugin.output_name):
            raise _refusal(f"{plugin.title} is wired differently", plugin.at)
        if pipeline in prepared_pipelines and (changed := ", ".join(map(repr, _fixed_changes(old_plugin, plugin)))):
            raise _refusal(f"{plugin.title} has already started with another {changed}", plugin.at)
        if pipeline in prepared_pipelines and _has_other_database(old_plugin, plugin):
            raise _refusal(f"the connection {plugin.connection!r} now leads to another database", plugin.at)
    # These follow from options, so a changed option is named first.
    for pipeline, plugin in after.values():
        if before[plugin.id][1].may_hold_checkpoint != plugin.may_hold_checkpoint:
            raise _refusal(f"{plugin.title} has gained or lost the keeping of checkpoints", plugin.at)
        if pipeline in prepared_pipelines and before[plugin.id][1].cursor_name != plugin.cursor_name:
            raise _refusal(f"{plugin.title} would keep its cursors under another name", plugin.at)
        if stored.pipeline(pipeline).is_endless != new.pipeline(pipeline).is_endless:
            raise _refusal("this pipeline has changed between ending and running for ever", plugin.at)


def _plugins_by_id(plan: Plan) -> dict[str, tuple[int, Plugin]]:
    return {plugin.id: (pipeline.number, plugin) for pipeline in plan.pipelines for plugin in pipeline.plugins}


def _has_other_database(before: Plugin, after: Plugin) -> bool:
    """Whoever resumes a job sees a changed `url` in its file, but may not know that a connection was edited."""
    return bool(before.url and after.url and not is_same_database(before.url, after.url))


def _fixed_changes(before: Plugin, after: Plugin) -> Iterator[str]:
    model = options_model(after.role, after.name)
    if before.table_pattern != after.table_pattern:
        yield "table_match_regex"
    if json.dumps(before.table_options) != json.dumps(after.table_options):
        yield "table_transform"
    adjustable = {option_name(model, name) for name in model.adjustable}
    for name, field in fields_by_option(model).items():
        if name in adjustable:
            continue
        if name in before.options and name in after.options:
            # Compared as text, because the order of keys can be the order of columns.
            if json.dumps(before.options[name]) != json.dumps(after.options[name]):
                yield name
        elif before.options.get(name, field.default) != after.options.get(name, field.default):
            yield name


def _refusal(difference: str, at: str) -> ConfigError:
    return ConfigError(
        f"the run cannot be resumed from this file: {difference}",
        at=at,
        fix="undo that change, or start a new run without resuming",
    )
