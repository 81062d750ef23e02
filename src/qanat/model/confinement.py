"""Which of a node's files and environment variables jobs may use."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from qanat.model.environment import ALLOWED_PATHS, ALLOWED_VARIABLES, OWN_VARIABLES, key_file
from qanat.model.errors import ConfigError, Location
from qanat.model.home import Home

_OWN_VARIABLES = ("QANAT_KEY*", *OWN_VARIABLES)
_OWN_FOLDERS = ("~/.ssh", "/proc")
"""The second holds every process's environment and open files."""
_GLOB = re.compile(r"[\w*?.-]+", re.ASCII)


class OutOfBounds(ConfigError):
    """A job asks for something that the node's confinement keeps from it."""


@dataclass(frozen=True)
class Confinement:
    is_on: bool = False
    folders: tuple[Path, ...] = ()
    variables: tuple[str, ...] = ()
    reserved: tuple[Path, ...] = ()
    """Out of reach even inside one of `folders`."""

    @classmethod
    def from_environment(cls) -> Confinement:
        """Either setting turns it on, even if empty, since files and variables can each give the other away."""
        paths, variables = os.environ.get(ALLOWED_PATHS), os.environ.get(ALLOWED_VARIABLES)
        if paths is None and variables is None:
            return cls()
        own = [_expanded(path) for path in (Home.from_environment().path, key_file(), *_OWN_FOLDERS) if path]
        # Also as written: a link to one of them must not be deleted, and something else put in its place.
        reserved = tuple(form for path in own for form in (_real(path), Path(path).absolute()))
        return cls(True, _folders(paths or ""), _globs(variables or ""), reserved)

    def allows_path(self, path: str | Path) -> bool:
        return not self.is_on or all(self._holds(real) for real in _meanings(path))

    def require_path(self, path: str | Path, at: Location | str | None = None) -> None:
        """It need not exist. The error tells neither whether it does nor where a link leads."""
        if not self.allows_path(path):
            raise OutOfBounds(f"{str(path)!r} is outside the folders that jobs may use", at=at, fix=self._path_fix())

    def require_start(self, folder: str) -> None:
        """For a path of which only the start is known yet."""
        if not any(allowed.is_relative_to(_real(folder)) for allowed in self.folders):
            self.require_path(folder)

    def require_tree(self, path: str | Path) -> None:
        """For what is deleted or moved with all that is in it."""
        self.require_path(path)
        if self.is_on and os.path.islink(path):  # noqa: PTH114 - Never raises.
            self.require_path(Path(path).parent)  # It is the link itself that goes.
        if any(own.is_relative_to(real) for own in self.reserved for real in _meanings(path)):
            raise OutOfBounds(f"{str(path)!r} holds files that are kept from jobs", fix="choose another folder")

    def allows_variable(self, name: str) -> bool:
        return not self.is_on or (_matches(name, self.variables) and not _matches(name, _OWN_VARIABLES))

    def require_variable(self, name: str, at: Location | str | None = None) -> None:
        """The error is the same whether or not it is set."""
        if self.allows_variable(name):
            return
        fix = f"ask an administrator to add it to {ALLOWED_VARIABLES}"
        if _matches(name, _OWN_VARIABLES):
            fix = "use another; Qanat's own credentials are never given to jobs"
        raise OutOfBounds(f"jobs may not read the environment variable {name!r}", at=at, fix=fix)

    def describe(self) -> str:
        folders = f"files under {_listed(self.folders)}" if self.folders else "no files"
        variables = f"the variables {_listed(self.variables)}" if self.variables else "no variables"
        return f"jobs may use {folders} and {variables}" if self.is_on else "jobs may use any file and variable"

    def _holds(self, real: Path) -> bool:
        return any(map(real.is_relative_to, self.folders)) and not any(map(real.is_relative_to, self.reserved))

    def _path_fix(self) -> str:
        if not self.folders:
            return f"ask an administrator to name a folder in {ALLOWED_PATHS}"
        return (
            f"use a path under {_listed(self.folders)} that leads neither out by a link nor to Qanat's own files, "
            f"or ask an administrator to add to {ALLOWED_PATHS}"
        )


def _meanings(path: str | Path) -> list[Path]:
    """Some readers take `~` for the home folder, and others for a name like any other."""
    if "\0" in str(path):
        return [Path()]  # In no folder.
    expanded = _expanded(path)
    return [_real(expanded), *([_real(path)] if expanded != str(path) and os.path.lexists(path) else [])]


def _expanded(path: str | Path) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 - Never raises.


def _real(path: str | Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError, RecursionError):
        return Path()


def _folders(text: str) -> tuple[Path, ...]:
    folders = [_expanded(folder.strip()) for folder in text.split(os.pathsep)] if text.strip() else []
    for folder in folders:
        if not Path(folder).is_absolute() or set(folder) & set("*?,"):
            fix = f"write whole paths with {os.pathsep!r} between them, such as /srv/in{os.pathsep}/srv/out"
            raise ConfigError(f"{folder!r} is not the absolute path of one folder", at=ALLOWED_PATHS, fix=fix)
    return tuple(map(_real, folders))


def _globs(text: str) -> tuple[str, ...]:
    globs = tuple(glob.strip() for glob in text.split(",")) if text.strip() else ()
    for number, glob in enumerate(globs, start=1):
        if not _GLOB.fullmatch(glob):  # Not shown, since it may be NAME=secret.
            fix = "write names or globs with commas between them, such as SHOP_*,REGION"
            raise ConfigError(f"item {number} is not a variable's name", at=ALLOWED_VARIABLES, fix=fix)
    return globs


def _matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
