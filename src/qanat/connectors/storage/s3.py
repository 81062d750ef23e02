"""A bucket as a storage. A folder is the keys that start with it, or an empty marker whose key ends in `/`."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

from qanat.connectors.storage import s3_transfers
from qanat.connectors.storage.contract import Entry, NewFile, Storage
from qanat.connectors.storage.s3_client import Refused, S3Client
from qanat.connectors.storage.s3_options import BUCKET_URL, S3Connection
from qanat.connectors.storage.streams import download
from qanat.model.errors import JobError


class S3Storage(Storage):
    def __init__(self, connection: S3Connection) -> None:
        self._client = S3Client(connection)
        self._has_found_bucket = False

    def resolve(self, path: str) -> str:
        if path.startswith(("s3://", "s3a://", "s3n://")):
            if not (url := BUCKET_URL.fullmatch(path)) or url["name"] != self._client.bucket:
                raise JobError(f"it is not in the bucket {self._client.bucket}", at=path, fix="correct bucket or path")
            path = url["path"] or "/"
        return posixpath.normpath("/" + path.lstrip("/"))

    def identity(self, path: str) -> str:
        store = str(self._client.settings.endpoint).lower().partition("://")[2].removesuffix(":443").removesuffix(":80")
        if ".amazonaws.com" in store:  # A bucket is the same through each of its endpoints.
            store = store[store.index("amazonaws.com") :]
        return f"s3://{store}/{self._client.bucket}{path}".rstrip("/")

    def is_folder(self, path: str) -> bool:
        try:
            return bool(self._page(path, MaxKeys=1).get("Contents")) or path == "/"
        except Refused as refusal:
            if refusal.reason == "AccessDenied" and self.entry(path):  # One may be let read a file and list nothing.
                return False
            raise

    def entry(self, path: str) -> Entry | None:
        head = self._head(path[1:]) if path != "/" else None
        return head and Entry(path, head["ContentLength"], head["LastModified"].timestamp())

    def walk(self, folder: str, *, follows_links: bool = True) -> Iterator[Entry]:
        for each in self._objects(folder):
            if not (each["Key"].endswith("/") or _is_hidden(each["Key"], folder)):
                # To the second, which is all that `entry` is told.
                yield Entry(f"/{each['Key']}", each["Size"], each["LastModified"].timestamp() // 1)

    def prune(self, folder: str) -> None:
        markers, in_use = [], {_prefix(folder)}
        for each in self._objects(folder):
            key = each["Key"]
            if key.endswith("/") and not _is_hidden(key, folder):
                markers.append(key)
            else:
                in_use.update(key[: end + 1] for end, letter in enumerate(key) if letter == "/")
        self._delete([key for key in markers if key not in in_use])

    def open(self, path: str) -> BinaryIO:
        key, head = path[1:], self._existing("read", path)
        size = head["ContentLength"]
        return download(
            self._client.place(key), size, partial(s3_transfers.chunks, self._client, key, head["ETag"], size)
        )

    def make_folder(self, path: str) -> None:
        if path == "/" or self._head(_prefix(path)):
            return
        if self._head(path[1:]) and not self.is_folder(path):
            cause = "cannot make it: a file stands where a folder is needed"
            raise JobError(cause, at=self._client.place(path[1:]), fix="choose another path", code="COMMON-01")
        self._client.call("make", path[1:], "put_object", Key=_prefix(path))

    def create(self, path: str) -> NewFile:
        return s3_transfers.Upload(self._client, path[1:])

    def move(self, source: str, target: str) -> None:
        s3_transfers.copy(self._client, source[1:], target[1:], self._existing("move", source)["ContentLength"])
        self._delete([source[1:]])

    def remove(self, path: str) -> None:
        own = self.entry(path)
        doomed = [(path[1:], own.size)] if own else []
        doomed += [(each["Key"], each["Size"]) for each in self._objects(path)]
        for key, size in doomed:
            if not size and not key.endswith("/"):  # It may stand for an unfinished upload.
                s3_transfers.abort_uploads(self._client, key)
        self._delete([key for key, _ in doomed])

    def close(self) -> None:
        self._client.close()

    def _head(self, key: str) -> Any:
        """None if there is no such object."""
        try:
            return self._client.call("look at", key, "head_object", Key=key)
        except Refused as refusal:
            if refusal.reason in ("404", "NoSuchKey") and self._has_found_bucket:
                return None
            try:  # The answer to HEAD has no body, so it does not say why.
                self._client.result("look at", key, self._client.start_reading(key, "*", 0, 1))
            except Refused as explained:
                if explained.reason == "NoSuchKey":
                    self._has_found_bucket = True
                    return None
                if explained.reason != "InvalidRange":  # It has just been made, and is empty.
                    raise
            return self._client.call("look at", key, "head_object", Key=key)

    def _existing(self, doing: str, path: str) -> Any:
        if path == "/" or not (head := self._head(path[1:])):
            cause = f"cannot {doing} it: there is no such file"
            raise JobError(cause, at=self._client.place(path[1:]), fix="correct the path", code="COMMON-22")
        return head

    def _objects(self, folder: str) -> Iterator[Any]:
        page = self._page(folder)
        yield from page.get("Contents", [])
        while page.get("IsTruncated"):
            page = self._page(folder, ContinuationToken=page["NextContinuationToken"])
            yield from page.get("Contents", [])

    def _page(self, folder: str, **arguments: Any) -> Any:
        page = self._client.call("list", folder[1:], "list_objects_v2", Prefix=_prefix(folder), **arguments)
        self._has_found_bucket = True
        return page

    def _delete(self, keys: Sequence[str]) -> None:
        # Singly, since stores disagree on the checksum that a bulk delete must carry.
        for start in range(0, len(keys), s3_transfers.AT_ONCE):
            some = keys[start : start + s3_transfers.AT_ONCE]
            for key, request in [(key, self._client.start("delete_object", Key=key)) for key in some]:
                self._client.result("delete", key, request)


def _prefix(folder: str) -> str:
    return "" if folder == "/" else f"{folder[1:]}/"


def _is_hidden(key: str, folder: str) -> bool:
    return "/." in "/" + key.removeprefix(_prefix(folder))
