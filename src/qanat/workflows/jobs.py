"""The job of a SeaTunnel step, read from the files that are stored with its workflow."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

from qanat.jobfile.decoding import decode
from qanat.jobfile.reading import Files, read_job
from qanat.jobfile.tree import Document
from qanat.jobfile.variables import SINK_PLACEHOLDERS
from qanat.model.errors import Location
from qanat.model.values import Value
from qanat.workflows.parameters import Parameters, names_in
from qanat.workflows.scripts import is_plain, plain_text
from qanat.workflows.steps import SeaTunnel

Fetch: TypeAlias = Callable[[str], bytes | None]
"""A workflow's file, by its `file_name`."""

_FIX = "give it a plain value, or write the value in the workflow's own parameters"


def file_name(path: str | Path) -> str:
    return os.path.normpath(path)


def read_step_job(step: SeaTunnel, parameters: Parameters, fetch: Fetch, environment: Mapping[str, str]) -> Document:
    """As in DolphinScheduler, parameters are put into the job's text, and are also its variables."""
    files = _StepFiles(step, parameters, fetch)
    variables = {
        name: value.text
        for name, value in parameters.all().items()
        if name not in SINK_PLACEHOLDERS and (not value.is_foreign or is_plain(value.text))
    }
    variables |= {name: parameters.fill(text, _checked) for name, text in step.variables.items()}
    return read_job(files.main, variables, files, environment)


def _checked(name: str, value: Value) -> str:
    return plain_text(name, value, _FIX)


class _StepFiles(Files):
    def __init__(self, step: SeaTunnel, parameters: Parameters, fetch: Fetch) -> None:
        self.main = Path(step.job or "config")
        self._step = step
        self._parameters = parameters
        self._fetch = fetch

    def read(self, path: Path) -> bytes:
        if path == self.main and self._step.config is not None:
            text = self._step.config
        elif (content := self._fetch(file_name(path))) is not None:
            text = decode(content, str(path))
        else:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        for name in names_in(text):  # `${name:default}` is not ours to fill, and must not fall back in silence.
            if ":" in name and (value := self._parameters.get(name := name.partition(":")[0].strip())):
                _checked(name, value)
        return self._parameters.fill(text, self._render, keeps_bad_dates=True).encode(errors="surrogateescape")

    def _render(self, name: str, value: Value) -> str:
        return f"${{{name}}}" if name in self._step.variables else _checked(name, value)

    def require_allowed(self, path: Path, at: Location) -> None:
        """None of them is the node's."""

    def exists(self, path: Path) -> bool:
        return self._fetch(file_name(path)) is not None

    def is_same(self, one: Path, other: Path) -> bool:
        return file_name(one) == file_name(other)
