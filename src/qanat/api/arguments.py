"""Jobs, blocks and places, as a program gives them."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from qanat.cli.client import client_of_environment
from qanat.cli.client.interface import Client
from qanat.jobfile.reading import read_job
from qanat.jobfile.tree import Document
from qanat.jobfile.writing import read_own_text
from qanat.model.errors import ConfigError
from qanat.model.json import Json

Place: TypeAlias = str | os.PathLike[str]
Block: TypeAlias = Mapping[str, Any]
Variables: TypeAlias = Mapping[str, object]


def document_of(job: Place | Block, variables: Variables | None) -> Document:
    values = {name: str(value) for name, value in (variables or {}).items()}
    if isinstance(job, Mapping):
        return read_own_text(json.dumps(_plain(job), indent=1), "<job>", values, os.environ)
    if isinstance(job, str) and ("{" in job or "\n" in job):
        return read_own_text(job, "<job>", values, os.environ)
    return read_job(Path(text_of(job)), values)


def text_of(place: Place) -> str:
    if isinstance(place, str):
        return place
    return str(Path(place).expanduser().absolute())  # So that it is never taken for a connection's name.


def section_of(block: Block) -> Json:
    """A block has its `plugin_name` among its options, as in JSON, or stands under that name, as in HOCON."""
    return [_plain(block)] if "plugin_name" in block else _plain(block)


def _plain(block: Block) -> dict[str, Json]:
    def converted(value: object) -> Json:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        raise ConfigError(f"a job cannot hold a {type(value).__name__}", fix="use text, numbers, lists and dicts")

    return dict(json.loads(json.dumps(block, default=converted)))


@contextmanager
def opened_client() -> Iterator[Client]:
    root = logging.getLogger()
    handlers = list(root.handlers)
    client = client_of_environment()
    for added in [each for each in root.handlers if each not in handlers]:  # It would disable `basicConfig`.
        root.removeHandler(added)
    with closing(client):
        yield client
