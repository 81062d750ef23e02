"""Loads and calls a user's function. Whatever that raises becomes a message with the user's file and line."""

from __future__ import annotations

import hashlib
import logging
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType

from qanat.connectors.local_paths import missing_path_fix
from qanat.model.errors import JobError
from qanat.model.json import Json
from qanat.model.suggestions import did_you_mean

log = logging.getLogger(__name__)

_INSTALL = "install it where Qanat is installed, on every worker, or put its folder on PYTHONPATH"


class UsersFunction:
    def __init__(self, function: str, path: str | None, arguments: Mapping[str, Json]) -> None:
        module_name, _, self.name = function.rpartition(":")
        self._arguments = arguments
        self._file = path
        source = _read(path) if path else b""
        with self._blaming(f"loading {path or module_name}"):
            module = _run(source, path) if path else _imported(module_name)
            function_object = getattr(module, self.name, None)
        if not callable(function_object):
            fix = did_you_mean(self.name, [name for name, value in vars(module).items() if callable(value)])
            raise JobError(f"{path or module_name} has no function {self.name!r}", fix=fix or "define it there")
        self._function = function_object
        self._file = path or getattr(module, "__file__", None)

    def __call__(self, batch: object, doing: str, fix: str | None = None) -> object:
        # A copy, so that a function which changes its arguments cannot change what later batches get.
        arguments = deepcopy(self._arguments)
        with self._blaming(f"{self.name}, {doing},", fix):
            return self._function(batch, **arguments)

    @contextmanager
    def _blaming(self, subject: str, fix: str | None = None) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            log.debug("the traceback of an error in a Python transform", exc_info=True)
            said = error.msg if isinstance(error, SyntaxError) else str(error)
            did = f"raised {type(error).__name__}" + (f": {said}" if said else "")
            raise JobError(
                f"{subject} " + (f"called sys.exit({error.code!r})" if isinstance(error, SystemExit) else did),
                at=self._place_of(error),
                fix=_INSTALL if isinstance(error, ModuleNotFoundError) else fix or "`qanat logs` has the traceback",
            ) from None

    def _place_of(self, error: BaseException) -> str | None:
        """The last line that ran in the user's own file, and not in a library that it called."""
        if isinstance(error, SyntaxError) and error.filename and Path(error.filename).suffix == ".py":
            return f"{error.filename}:{error.lineno}"
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename != __file__ and "importlib" not in frame.filename and "contextlib" not in frame.filename
        ]
        if not frames:
            return self._file
        own = self._file if any(frame.filename == self._file for frame in frames) else frames[0].filename
        return next(f"{own}:{frame.lineno}" for frame in reversed(frames) if frame.filename == own)


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        fix = missing_path_fix(f"correct the path, which starts at {Path.cwd()} if it is relative")
        raise JobError(f"cannot read {path}: {why}", fix=fix) from None


def _run(source: bytes, path: str) -> ModuleType:
    """Anew each time, since a warm process outlives a job and the file may have been edited."""
    module = ModuleType(f"_qanat_transform_{hashlib.sha256(path.encode()).hexdigest()[:16]}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _imported(name: str) -> ModuleType:
    invalidate_caches()  # It may have been installed since this process began.
    return import_module(name)
