"""Moves an object's bytes, in parts where it is large."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, BinaryIO

from qanat.connectors.storage.s3_client import Refused, S3Client
from qanat.connectors.storage.streams import Chunks, SpooledFile
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

MOST_PARTS = 10_000
AT_ONCE = 8
_SMALLEST_RANGE, _LARGEST_RANGE = 1 << 18, 8 << 20
_MOST_AHEAD = 3 * _LARGEST_RANGE


def chunks(client: S3Client, key: str, tag: str, size: int, start: int, wanted: int) -> Chunks:
    """By whole ranges, so that no connection waits for a slow reader. The more is read in a row, the more ahead."""
    pending: deque[Future[bytes]] = deque()
    asked_to = position = start
    try:
        while position < size:
            ahead = min(max(wanted, 2 * (position - start), _SMALLEST_RANGE), _MOST_AHEAD)
            while asked_to < min(size, position + ahead):
                end = min(size, asked_to + min(ahead, _LARGEST_RANGE))
                pending.append(client.start_reading(key, tag, asked_to, end))
                asked_to = end
            data = client.result("read", key, pending.popleft())
            position += len(data)
            yield data
    finally:
        for future in pending:
            future.cancel()


class Upload(SpooledFile):
    """Each part is sent while the next is written."""

    def __init__(self, client: S3Client, key: str) -> None:
        super().__init__(client.place(key), self._send, client.settings.part_bytes)
        self._client = client
        self._key = key
        self._parts: _Parts | None = None

    def abandon(self) -> None:
        super().abandon()
        if self._parts:
            self._parts.abandon()

    def _send(self, file: BinaryIO, is_last: bool) -> None:
        client, key = self._client, self._key
        if is_last and not self._parts:
            client.result("write", key, client.start_sending("put_object", file, Key=key))
            return
        try:
            if not self._parts:
                # Some stores find an upload only by its exact key. This lets `remove` learn it if we are killed.
                client.call("write", key, "put_object", Key=key)
                self._parts = _Parts(client, key)
            arguments = self._parts.next(most_under_way=1)
        except BaseException:
            file.close()
            raise
        self._parts.add(client.start_sending("upload_part", file, **arguments))
        if is_last:
            self._parts.complete()
            self._parts = None


def copy(client: S3Client, source: str, target: str, size: int) -> None:
    """Inside the store. One request may copy only 5 GB, and is silent for as long as it takes."""
    origin = {"Bucket": client.bucket, "Key": source}
    if size <= client.settings.part_bytes:
        client.call("write", target, "copy_object", Key=target, CopySource=origin)
        return
    abort_uploads(client, target)  # Of an earlier try that was killed.
    parts = _Parts(client, target)
    try:
        for part in copy_ranges(size, client.settings.part_bytes):
            arguments = parts.next(most_under_way=AT_ONCE)
            parts.add(client.start("upload_part_copy", CopySource=origin, CopySourceRange=part, **arguments))
        parts.complete()
    except BaseException:
        parts.abandon()
        raise


def copy_ranges(size: int, part_bytes: int) -> Iterator[str]:
    step = max(part_bytes, -(-size // MOST_PARTS))
    return (f"bytes={start}-{min(start + step, size) - 1}" for start in range(0, size, step))


def abort_uploads(client: S3Client, key: str) -> None:
    try:
        # They are in the order of their keys, so this key's come first.
        for each in client.call("list", key, "list_multipart_uploads", Prefix=key).get("Uploads", []):
            if each["Key"] == key:
                client.call("delete", key, "abort_multipart_upload", Key=key, UploadId=each["UploadId"])
    except Refused as refusal:
        log.info("%s: parts of an unfinished upload may be left: %s", refusal.at, refusal.cause)


class _Parts:
    """A multipart upload, whose object appears whole or not at all."""

    def __init__(self, client: S3Client, key: str) -> None:
        self._client = client
        self._key = key
        self._upload = {
            "Key": key,
            "UploadId": client.call("write", key, "create_multipart_upload", Key=key)["UploadId"],
        }
        self._pending: deque[Future[Any]] = deque()
        self._done: list[dict[str, Any]] = []

    def next(self, most_under_way: int) -> dict[str, Any]:
        """Waits for room, and gives the arguments that name the next part."""
        self._wait(most_under_way - 1)
        if (number := len(self._done) + len(self._pending) + 1) > MOST_PARTS:
            fix = "raise fs.s3a.multipart.size in hadoop_s3_properties, or lower batch_size"
            raise JobError(f"it needs more than {MOST_PARTS:,} parts", at=self._client.place(self._key), fix=fix)
        return self._upload | {"PartNumber": number}

    def add(self, request: Future[Any]) -> None:
        self._pending.append(request)

    def complete(self) -> None:
        self._wait(0)
        listed = {"Parts": self._done}
        self._client.call("write", self._key, "complete_multipart_upload", MultipartUpload=listed, **self._upload)

    def abandon(self) -> None:
        for request in self._pending:
            request.cancel()
        with suppress(Exception):  # What is left goes when its key is removed or written again.
            self._client.start("abort_multipart_upload", **self._upload).result(timeout=1)

    def _wait(self, most_under_way: int) -> None:
        while len(self._pending) > most_under_way:
            answer = self._client.result("write", self._key, self._pending[0])
            self._pending.popleft()
            self._done.append({"PartNumber": len(self._done) + 1, "ETag": answer.get("CopyPartResult", answer)["ETag"]})
