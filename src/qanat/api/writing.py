"""Writes a program's rows to any sink, by an ordinary job."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from qanat.api.arguments import Block, Place, section_of, text_of
from qanat.api.checking import checking_types
from qanat.api.frames import Rows, spool
from qanat.api.places import names_of, surroundings
from qanat.api.results import Result
from qanat.api.running import run_plan
from qanat.cli.resolving import runnable_here
from qanat.model.errors import ConfigError
from qanat.service.copying import databases, job, storages
from qanat.service.copying.naming import place_of
from qanat.service.copying.places import Files
from qanat.service.copying.planning import planned
from qanat.service.copying.request import Request, require_sense


@checking_types(but=["rows"])
def write(
    rows: Rows, target: Place | Block, table: str | None = None, *, key: str | Sequence[str] = (), replace: bool = False
) -> Result:
    """Write rows to a table of a database or folder, to a file, or to a sink's block.

    With `key`, a created table gets that primary key, and rows replace those that have their key.
    """
    with TemporaryDirectory(prefix="qanat-") as folder:
        path = Path(folder, "rows.parquet")
        if isinstance(target, Mapping):
            if key or replace:
                raise ConfigError("key and replace are for a URL or a path", fix="set the block's own options")
            sink = section_of(target)
        else:
            sink = _sink_at(text_of(target), Files("LocalFile", {}, "", str(path)), table, names_of(key), replace)
        source = {"path": str(path), "file_format_type": "parquet", "parse_partition_from_path": False}
        source["schema"] = {"table": table or "rows", "schema_first": True}
        values = {"env": {"job.name": f"write {table or 'rows'}"}, "source": {"LocalFile": source}, "sink": sink}
        plan = runnable_here(planned(values).plan)
        spool(rows, path)
        return run_plan(plan)


def _sink_at(text: str, source: Files, table: str | None, key: Sequence[str], replace: bool) -> job.Block:
    around, request = surroundings(), Request(replace=replace, has_new_rows=True)
    target = place_of(text, "TO", around)
    require_sense(request, source, target)
    if not (table or (isinstance(target, Files) and target.ending)):
        raise ConfigError("the rows need a table's name", fix="pass table=...")
    if isinstance(target, Files):
        if key:
            raise ConfigError("files have no key", fix="leave key out")
        if "." in (table or ""):
            raise ConfigError("files have no schema for a dot to set apart", fix="name the table without one")
        storages.require_free(target, [table or ""], request)
        return job.sink_of(request, source, target)
    sink = job.sink_of(request, source, databases.look_at_target(target, around).database)
    sink["Jdbc"] |= {"table": table} | ({"primary_keys": list(key)} if key else {})
    return sink
