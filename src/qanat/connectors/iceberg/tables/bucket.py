"""A bucket in which an object can be made only if it is not there."""

from __future__ import annotations

import posixpath
import uuid

from qanat.connectors.storage.s3 import S3Storage
from qanat.model.errors import JobError, QanatError


class Bucket(S3Storage):
    _heeds_conditions = False

    def create_if_absent(self, path: str, data: bytes) -> bool:
        if not self._heeds_conditions:
            self._require_conditions(posixpath.dirname(path))
        return self._put_if_absent(path, data)

    def _put_if_absent(self, path: str, data: bytes) -> bool:
        try:
            self._client.call("write", path[1:], "put_object", Key=path[1:], Body=data, IfNoneMatch="*")
        except QanatError:
            # What is there tells more than the refusal: it may be ours, from a request whose answer was lost.
            if not self.entry(path):
                raise
            with self.open(path) as stream:
                return stream.read() == data
        return True

    def _require_conditions(self, folder: str) -> None:
        """Some stores take the condition and ignore it, and there one commit would replace another."""
        probe = f"{folder}/.{uuid.uuid4().hex}"
        self._put_if_absent(probe, b"first")
        is_replaced = self._put_if_absent(probe, b"second")
        self.remove(probe)
        if is_replaced:
            cause = "this store ignores If-None-Match, so a hadoop catalog cannot commit safely on it"
            raise JobError(cause, at=self._client.place(folder[1:]), fix="use another type of catalog")
        self._heeds_conditions = True
