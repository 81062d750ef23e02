"""A storage on a server that has true folders and a rename: SFTP or FTP."""

from __future__ import annotations

import posixpath
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from qanat.connectors.storage.contract import Entry, NewFile, Storage
from qanat.connectors.storage.logins import Login
from qanat.connectors.storage.session import Info, Missing, Refusal, Session
from qanat.connectors.storage.streams import Chunks, SpooledFile, changed, download
from qanat.model.errors import JobError, TransientError

MOST_IDLE_SECONDS = 30.0
"""After this long the connection is replaced, since a firewall may have dropped it without a word."""
_MOST_DEPTH = 200


class TreeStorage(Storage):
    """It keeps nothing on the connection between calls that it cannot ask for again, so an idle one may be lost."""

    def __init__(self, login: Login, session_type: type[Session]) -> None:
        self._login = login
        self._session_type = session_type
        self._lock = threading.RLock()  # Arrow reads ahead on threads of its own.
        self._session: Session | None = None
        self._download: Chunks | None = None
        self._used_at = 0.0

    def resolve(self, path: str) -> str:
        address = self._login.address()
        for prefix in (address, address.rpartition(":")[0]):
            if path == prefix or path.startswith(f"{prefix}/"):
                path = path.removeprefix(prefix) or "/"
        if not path.startswith("/"):
            with self._connected("look at", path) as session:
                path = f"{session.home()}/{path}"
        return posixpath.normpath("/" + path.lstrip("/"))

    def identity(self, path: str) -> str:
        with self._connected("look at", path) as session:
            existing = path
            while existing != "/" and not _is_folder(session, existing):
                existing = posixpath.dirname(existing)
            real = posixpath.join(session.real_path(existing), path[len(existing) :].lstrip("/"))
            host = min(str(found[4][0]) for found in socket.getaddrinfo(self._login.host, None))
        return f"{self._login.scheme}://{host}:{self._login.port}{real}".rstrip("/")

    def is_folder(self, path: str) -> bool:
        with self._connected("look at", path) as session:
            return _is_folder(session, path)

    def entry(self, path: str) -> Entry | None:
        with self._connected("look at", path) as session:
            info = _info(session, path)
        return _entry(info) if info and info["type"] == "file" else None

    def walk(self, folder: str, *, follows_links: bool = True) -> Iterator[Entry]:
        return (_entry(info) for info in self._below(folder, follows_links) if info["type"] in ("file", "link"))

    def prune(self, folder: str) -> None:
        folders = [info["name"] for info in self._below(folder, follows_links=False) if info["type"] == "directory"]
        for path in reversed(folders):
            with self._connected("delete", path) as session, suppress(Refusal):
                session.rmdir(path)

    def open(self, path: str) -> BinaryIO:
        with self._connected("read", path) as session:
            if (info := session.info(path))["type"] != "file":
                raise Refusal("it is not a file")
        is_first = True

        def chunks(start: int, wanted: int) -> Chunks:
            nonlocal is_first
            is_checked, is_first = is_first, False
            return self._chunks(info, start, wanted, is_checked)

        return download(self._place(path), info["size"], chunks)

    def make_folder(self, path: str) -> None:
        with self._connected("make", path) as session:
            _make_folder(session, path)

    def create(self, path: str) -> NewFile:
        def send(file: BinaryIO, is_last: bool) -> None:
            with file, self._connected("write", path) as session:
                session.upload(file, path)

        return SpooledFile(self._place(path), send)

    def move(self, source: str, target: str) -> None:
        with self._connected("write", target) as session:
            try:
                session.mv(source, target)
            except Refusal:
                session.info(source)
                if (old := _info(session, target)) is None:
                    raise
                if old["type"] == "directory":
                    raise Refusal("a folder stands where a file is needed") from None
                _replace_in_steps(session, source, target)

    def remove(self, path: str) -> None:
        with self._connected("delete", path) as session:
            _remove(session, path)

    def close(self) -> None:
        with self._lock:
            session, transfer, self._session, self._download = self._session, self._download, None, None
            if session:
                session.disconnect()
                if transfer:
                    with suppress(Refusal, *session.connection_errors):
                        transfer.close()

    def _below(self, folder: str, follows_links: bool) -> Iterator[Info]:
        """A folder comes before what is in it."""
        to_visit: list[tuple[str, frozenset[str]]] = [(folder, frozenset())]
        while to_visit:
            path, above = to_visit.pop()
            with self._connected("list", path) as session:
                if (own := session.folder_id(path) if follows_links else path) in above:
                    continue
                if len(above) > _MOST_DEPTH:
                    raise Refusal(f"it is over {_MOST_DEPTH} folders deep, so a link may lead round in a circle")
                listed = session.children(path, marks_links=not follows_links)
                found = [
                    _info(session, child["name"]) if follows_links and child["type"] == "link" else child
                    for child in listed
                    if not posixpath.basename(child["name"]).startswith(".")
                ]
            for child in filter(None, found):
                if child["type"] == "directory":
                    to_visit.append((child["name"], above | {own}))
                yield child

    def _chunks(self, opened: Info, start: int, wanted: int, is_checked: bool) -> Chunks:
        """Goes on from where it was if another call has had the connection meanwhile."""
        path, size, own = opened["name"], opened["size"], None
        while start < size:
            with self._connected("read", path, keeping=own) as session:
                if own is None or own is not self._download:
                    if not is_checked:
                        self._require_unchanged(session, opened)
                    own = self._download = session.chunks(path, start, size, wanted)
                    is_checked = False
                chunk = next(own, b"")
            start += len(chunk)
            if not chunk or start >= size:
                with self._connected("read", path) as session:
                    self._require_unchanged(session, opened)
            yield chunk

    def _require_unchanged(self, session: Session, opened: Info) -> None:
        if _info(session, opened["name"]) != opened:
            raise changed(self._place(opened["name"]))

    @contextmanager
    def _connected(self, doing: str, path: str, keeping: Chunks | None = None) -> Iterator[Session]:
        if "\0" in path:
            raise JobError(f"cannot {doing} it: a name cannot hold a NUL", at=repr(path), code="COMMON-01")
        with self._lock:
            try:
                yield self._ready_session(keeping)
            except Refusal as refusal:
                cause, place = f"cannot {doing} it: {refusal}", self._place(path)
                raise refusal.kind(cause, at=place, fix=refusal.fix, code=refusal.code) from None
            except BaseException as error:
                self.close()
                if not isinstance(error, self._session_type.connection_errors):
                    raise
                raise TransientError(
                    f"cannot {doing} it: {self._describe(error)}",
                    at=self._place(path),
                    fix="check host and port, and that the server is running",
                    code="COMMON-01",
                ) from None
            finally:
                self._used_at = time.monotonic()

    def _ready_session(self, keeping: Chunks | None) -> Session:
        if time.monotonic() - self._used_at > MOST_IDLE_SECONDS:
            self.close()
        if self._session and (keeping is None or keeping is not self._download):
            transfer, self._download = self._download, None
            is_usable = False
            with suppress(Refusal, *self._session.connection_errors):
                if transfer:
                    transfer.close()
                is_usable = self._session.is_alive()
            if not is_usable:
                self.close()
        self._session = self._session or self._session_type(self._login)
        return self._session

    def _describe(self, error: BaseException) -> str:
        if isinstance(error, TimeoutError):
            return f"the server did not answer for {self._login.timeout_sec:g} seconds (timeout_sec)"
        return getattr(error, "strerror", None) or str(error).rstrip(": ") or "the server closed the connection"

    def _place(self, path: str) -> str:
        place = f"{self._login.address()}/{path.removeprefix('/')}"
        return place if place.isprintable() else repr(place)


def _entry(info: Info) -> Entry:
    return Entry(info["name"], info["size"], info["mtime"])


def _info(session: Session, path: str) -> Info | None:
    with suppress(Missing):
        return session.info(path)
    return None


def _is_folder(session: Session, path: str) -> bool:
    info = _info(session, path)
    return info is not None and info["type"] == "directory"


def _make_folder(session: Session, path: str) -> None:
    missing = []
    while path != "/" and (info := _info(session, path)) is None:
        missing.append(path)
        path = posixpath.dirname(path)
    if path != "/" and info and info["type"] != "directory":
        raise Refusal(f"the file {path} stands where a folder is needed")
    for folder in reversed(missing):
        try:
            session.mkdir(folder)
        except Refusal:
            if not _is_folder(session, folder):
                raise


def _replace_in_steps(session: Session, source: str, target: str) -> None:
    # Set aside and not deleted, since the rename may be refused for another reason. It goes where a sweep will come.
    aside = f"{source}.replaced"
    _remove(session, aside)
    session.mv(target, aside)
    try:
        session.mv(source, target)
    except Refusal:
        session.mv(aside, target)
        raise
    _remove(session, aside)


def _remove(session: Session, path: str) -> None:
    try:
        session.rm_file(path)  # This comes first because it takes a link, and not what that leads to.
    except Refusal:
        if (info := _info(session, path)) is None:
            return
        if info["type"] != "directory" or session.is_link(path):
            raise
        try:
            for child in session.children(path, marks_links=False):
                _remove(session, child["name"])
            session.rmdir(path)
        except Refusal:
            if _info(session, path):  # Else another process was removing it too.
                raise
