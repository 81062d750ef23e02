"""What the file source and sink ask of a place that holds files."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from qanat.connectors.options import Options


@dataclass(frozen=True)
class Entry:
    path: str
    size: int
    modified: float
    """Seconds since the epoch."""


class NewFile(ABC):
    """A file being written. Several may be open at once on one `Storage`."""

    stream: BinaryIO

    @abstractmethod
    def complete(self) -> None:
        """Make it durable under its name, as far as the storage can, and let go of it."""

    @abstractmethod
    def abandon(self) -> None:
        """Let go of it, raising nothing. Part of it may be left under its name."""


class Storage(ABC):
    """Connects when first used, and serves one thread at a time. Paths are literal, never patterns.

    Its methods, and those of the streams that it gives, raise `JobError` (a missing file, a refused
    login) or `TransientError` (a server that is away), with the path as their place.
    """

    missing_fix = "correct the path"

    @abstractmethod
    def resolve(self, path: str) -> str:
        """A job's `path` in the form that the other methods take and give: absolute, with no `/` at its end."""

    @abstractmethod
    def identity(self, path: str) -> str:
        """A URL without secrets, that is the same however the file or folder is addressed. It is `Table.server`."""

    def without_links(self, path: str) -> str:
        """The file's own path, where that is cheap to tell."""
        return path

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def entry(self, path: str) -> Entry | None:
        """None unless it is a file."""

    @abstractmethod
    def walk(self, folder: str, *, follows_links: bool = True) -> Iterator[Entry]:
        """Every file below it, in no order. What is under a name that starts with a dot is left out.

        A link that is not followed is given as a file. One that leads round in a circle is passed over.
        """

    @abstractmethod
    def prune(self, folder: str) -> None:
        """Remove the empty folders below it, apart from those whose names start with a dot."""

    @abstractmethod
    def open(self, path: str) -> BinaryIO:
        """A stream that can seek, and is quick when read straight through."""

    @abstractmethod
    def make_folder(self, path: str) -> None:
        """With its parents. It may exist, and another process may be making it."""

    @abstractmethod
    def create(self, path: str) -> NewFile:
        """Its folder exists."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """Durably, over any file that is there. No reader ever sees part of it under `target`, whose folder exists."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """A file, or a folder with all that is in it. It need not exist. Links are removed, never followed."""

    @abstractmethod
    def close(self) -> None:
        """Raises nothing."""


class StorageOptions(Options):
    """How to reach a storage. Each connector's options are one of these together with those of a source or sink."""

    @abstractmethod
    def storage(self) -> Storage:
        """Import the driver here, so that checking a job does not load it."""

    def address(self) -> str:
        """What stands before a path in the plan, such as `s3a://bucket`. Free of secrets."""
        return ""

    def site(self) -> object:
        """Equal for two connections on which one path surely means the same."""
        return self.address()
