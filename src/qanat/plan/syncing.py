"""What cursors, rejects and verifying ask of a job as a whole."""

from __future__ import annotations

from collections.abc import Mapping

from qanat.connectors.options import Options, SinkOptions, SourceOptions
from qanat.model.errors import ConfigError
from qanat.plan.blocks import Block
from qanat.plan.model import Settings
from qanat.plan.wiring import Feeders, sources_of


def cursor_names(options: Mapping[Block, Options], settings: Settings) -> dict[Block, str]:
    """By the job's own name and not its submission's, which a scheduler may change from run to run."""
    blocks: dict[str, Block] = {}
    for block, source in options.items():
        if not (isinstance(source, SourceOptions) and source.is_incremental()):
            continue
        name = source.chosen_cursor_name() or settings.name
        if name == Settings.name:
            fix = "set job.name in env, or incremental.name here, to a name that no other job has"
            raise ConfigError(f"{block.title} has no name to keep its cursors under", at=block.at, fix=fix)
        if name in blocks:
            cause = f"{block.title} would share the cursors {name!r} with the source at {blocks[name].at}"
            raise ConfigError(cause, at=block.at, fix="give each its own incremental.name")
        blocks[name] = block
    return {block: name for name, block in blocks.items()}


def require_keepers_of_rejects(sinks: Mapping[Block, SinkOptions], feeders: Feeders, settings: Settings) -> None:
    if not settings.rejects_table:
        return
    sources = sources_of(feeders)
    served = {source for sink, options in sinks.items() if options.keeps_rejects() for source in sources[sink]}
    for source in (source for sink in sinks for source in sources[sink] if source not in served):
        cause = f"{source.title} feeds no database, so its bad rows cannot go to rejects.table"
        raise ConfigError(cause, at=source.at, fix="name a folder in rejects.path instead")
