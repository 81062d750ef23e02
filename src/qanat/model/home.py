"""Where Qanat keeps its files, and which store it uses."""

from __future__ import annotations

import os
import socket
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

from qanat.model.errors import ConfigError


@dataclass(frozen=True)
class Home:
    path: Path
    store_url: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> Home:
        path = Path(os.environ.get("QANAT_HOME") or "~/.qanat").expanduser().absolute()
        return cls(path, os.environ.get("QANAT_STORE") or None)

    @property
    def store_path(self) -> Path:
        return self.path / "store.db"

    @property
    def key_path(self) -> Path:
        return self.path / "key"

    @property
    def own_key_path(self) -> Path:
        return self.path / "store.key"

    @property
    def logs_path(self) -> Path:
        return self.path / "logs"

    def log_path(self, run_id: str) -> Path:
        return self.logs_path / f"{run_id}.log"

    @property
    def locks_path(self) -> Path:
        return self.path / "locks"

    def lock_path(self, worker_id: str) -> Path:
        return self.locks_path / worker_id

    def read_id(self) -> str:
        """Tells this folder from others of the same name."""
        path = self.path / "id"
        if not path.exists():
            with suppress(OSError), NamedTemporaryFile(dir=self.path, buffering=0) as draft:
                draft.write(uuid.uuid4().hex.encode())
                path.hardlink_to(draft.name)  # So that it appears whole, and the first one stays.
        try:
            return path.read_text("ascii", "replace")
        except OSError:  # This file system has no links.
            return f"{socket.gethostname()}:{self.path}"

    def create(self) -> None:
        fix = "set QANAT_HOME to a folder that you can write to"
        try:
            for folder in (self.path, self.logs_path, self.locks_path):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"cannot create this folder: {error.strerror}", at=str(self.path), fix=fix) from None
        if not os.access(self.path, os.W_OK):
            raise ConfigError("cannot write to this folder", at=str(self.path), fix=fix)
