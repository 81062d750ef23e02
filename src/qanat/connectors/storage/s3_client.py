"""Requests to one bucket through s3fs, each with a deadline and with errors that name a fix.

s3fs's own methods take keys for patterns and cache listings, so only its session and `_call_s3` are used.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, TypeVar

import aiohttp
from aiobotocore.credentials import create_credential_resolver
from aiobotocore.session import AioSession
from botocore import exceptions as boto
from botocore.loaders import create_loader
from botocore.parsers import ResponseParserError
from s3fs import S3FileSystem

from qanat.connectors.storage.aws_credentials import ask_only
from qanat.connectors.storage.s3_options import S3Connection
from qanat.connectors.storage.streams import changed
from qanat.model.errors import JobError, QanatError, TransientError

T = TypeVar("T")

_KEYS = "correct access_key and secret_key, and fs.s3a.session.token if they are temporary"
_REGION = "set fs.s3a.endpoint to the bucket's own, or fs.s3a.endpoint.region in hadoop_s3_properties"
_FIXES = {
    **dict.fromkeys(("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId"), _KEYS),
    **dict.fromkeys(("PermanentRedirect", "AuthorizationHeaderMalformed", "InvalidRegion", "301"), _REGION),
    "ExpiredToken": "resume the job with fresh keys",
    "AccessDenied": "give these credentials access to it",
    "NoSuchBucket": "make the bucket, or correct bucket and fs.s3a.endpoint",
    "NoSuchKey": "correct the path",
    "RequestTimeTooSkewed": "set the worker's clock",
    "InvalidObjectState": "restore it from the archive",
}
_MAY_PASS = {"RequestTimeout", "SlowDown", "OperationAborted", "NoSuchUpload", "IncompleteBody", "BadDigest"}
_LOST = (OSError, aiohttp.ClientError, boto.BotoCoreError, ResponseParserError)
_BROKEN_OFF = (boto.HTTPClientError, boto.IncompleteReadError, boto.CredentialRetrievalError)
_AWS = "https://s3.amazonaws.com"
_LOADER = create_loader()
"""Shared, since it keeps S3's description, which is slow to read. It holds nothing of a job's."""


class Refused(JobError):
    """`reason` is S3's code, or for a HEAD request, which has none, the HTTP status."""

    reason = ""


def _session(metadata_sources: set[str], region: str | None) -> AioSession:
    session = AioSession()
    session.register_component("data_loader", _LOADER)
    ask_only(metadata_sources, session, create_credential_resolver, region)
    return session


class S3Client:
    def __init__(self, connection: S3Connection) -> None:
        self.bucket = connection.bucket_name
        self.settings = connection.settings()
        self._is_anonymous = connection.is_anonymous
        self._metadata_sources = connection.metadata_sources
        self._files: S3FileSystem | None = None
        self._under_way: set[Future[Any]] = set()

    def place(self, key: str) -> str:
        place = f"s3a://{self.bucket}/{key}"
        return place if place.isprintable() else repr(place)

    def call(self, doing: str, key: str, operation: str, **arguments: Any) -> Any:
        """`doing` and `key` are for an error's message."""
        return self.result(doing, key, self.start(operation, **arguments))

    def start(self, operation: str, **arguments: Any) -> Future[Any]:
        return self._run(lambda files: files._call_s3(operation, Bucket=self.bucket, **arguments))

    def start_reading(self, key: str, tag: str, start: int, end: int) -> Future[bytes]:
        async def read(files: S3FileSystem) -> bytes:
            part = f"bytes={start}-{end - 1}"
            answer = await files._call_s3("get_object", Bucket=self.bucket, Key=key, IfMatch=tag, Range=part)
            try:
                data: bytes = await answer["Body"].read()
            finally:
                answer["Body"].close()
            if len(data) != end - start:
                raise ConnectionError(f"{len(data):,} bytes came where {end - start:,} were asked for")
            return data

        return self._run(read)

    def start_sending(self, operation: str, body: BinaryIO, **arguments: Any) -> Future[Any]:
        """It closes `body`."""

        async def send(files: S3FileSystem) -> Any:
            request = asyncio.ensure_future(files._call_s3(operation, Bucket=self.bucket, Body=body, **arguments))
            try:
                # aiohttp has no timeout for a server that stops taking what is sent.
                before = -1
                while not (await asyncio.wait([request], timeout=self.settings.silence_seconds))[0]:
                    if before == (before := os.lseek(body.fileno(), 0, os.SEEK_CUR)):
                        raise TimeoutError
                return request.result()
            finally:
                request.cancel()

        future = self._run(send)
        future.add_done_callback(lambda _: body.close())
        return future

    def result(self, doing: str, key: str, future: Future[T]) -> T:
        with self._explained(doing, key):
            return future.result()

    def close(self) -> None:
        for future in list(self._under_way):
            future.cancel()
        if self._files and (client := self._files._s3):
            with suppress(Exception):
                asyncio.run_coroutine_threadsafe(client.close(), self._files.loop).result(5)
        self._files = None

    def _run(self, work: Callable[[S3FileSystem], Awaitable[T]]) -> Future[T]:
        with self._explained("reach", ""):
            files = self._files = self._files or self._file_system()

        async def run() -> T:
            return await work(files)

        future = asyncio.run_coroutine_threadsafe(run(), files.loop)
        self._under_way.add(future)
        future.add_done_callback(self._under_way.discard)
        return future

    def _file_system(self) -> S3FileSystem:
        own = self.settings
        on_writing = {
            "ServerSideEncryption": own.encryption,
            "SSEKMSKeyId": own.encryption_key,
            "ACL": own.acl,
            "StorageClass": own.storage_class,
        }
        files = S3FileSystem(
            anon=self._is_anonymous,
            key=own.access_key,
            secret=own.secret_key,
            token=own.session_token,
            endpoint_url=None if own.endpoint == _AWS else own.endpoint,  # botocore then finds the bucket's region.
            requester_pays=own.requester_pays,
            s3_additional_kwargs={name: value for name, value in on_writing.items() if value},
            client_kwargs={"region_name": own.region},
            config_kwargs={
                "s3": {"addressing_style": "path" if own.is_path_style else "virtual"},
                "connect_timeout": own.connect_seconds,
                "read_timeout": own.silence_seconds,
                "retries": {"mode": "standard", "max_attempts": own.retries},
                "max_pool_connections": 128,  # A part that waits for its turn would look stalled.
                "ignore_configured_endpoint_urls": True,
                # Many other stores refuse the newer checksums.
                "request_checksum_calculation": "when_required",
                "response_checksum_validation": "when_required",
            },
            session=_session(self._metadata_sources, own.region),
            skip_instance_cache=True,
            use_listings_cache=False,
        )
        files.retries = 1  # botocore has its own.
        return files

    @contextmanager
    def _explained(self, doing: str, key: str) -> Iterator[None]:
        try:
            yield
        except (boto.ClientError, *_LOST) as error:
            cause = error.__cause__ if isinstance(error.__cause__, boto.ClientError) else error
            explain = self._answered if isinstance(cause, boto.ClientError) else self._unanswered
            raise explain(cause, f"cannot {doing} it", self.place(key)) from None

    def _answered(self, error: Any, lead: str, place: str) -> QanatError:
        said, status = error.response["Error"], error.response["ResponseMetadata"].get("HTTPStatusCode", 500)
        reason = said.get("Code") or str(status)
        cause = f"{lead}: {said.get('Message') or 'it is refused'} ({reason})"
        if status == 412:
            return changed(place)
        if (status >= 500 and status != 501) or status in (200, 408, 429) or reason in _MAY_PASS:
            return TransientError(cause, at=place, code="COMMON-01")
        fix = _FIXES.get(reason, "check path, fs.s3a.endpoint and hadoop_s3_properties")
        refused = Refused(cause, at=place, fix=fix, code="COMMON-22" if reason == "NoSuchKey" else "COMMON-01")
        refused.reason = reason
        return refused

    def _unanswered(self, error: Exception, lead: str, place: str) -> QanatError:
        endpoint, fix = self.settings.endpoint, "check fs.s3a.endpoint, and that the store is running"
        if isinstance(error, boto.NoCredentialsError):
            fix = (
                "give access_key and secret_key, or give the worker AWS credentials; for an instance's role, set "
                "fs.s3a.aws.credentials.provider = com.amazonaws.auth.InstanceProfileCredentialsProvider"
            )
            return JobError(f"{lead}: there are no credentials", at=place, fix=fix, code="COMMON-01")
        if isinstance(error, boto.SSLError):
            fix = "start fs.s3a.endpoint with http:// if it has no TLS, or name its authority in AWS_CA_BUNDLE"
            return JobError(f"{lead}: {error}", at=place, fix=fix, code="COMMON-01")
        if isinstance(error, TimeoutError | boto.ReadTimeoutError | boto.ConnectTimeoutError):
            what = "did not answer in time"
        elif isinstance(error, boto.ConnectionError):
            what = "cannot be reached"
            if not self.settings.is_path_style:
                fix += "; a store such as MinIO needs fs.s3a.path.style.access = true in hadoop_s3_properties"
        elif isinstance(error, boto.BotoCoreError) and not isinstance(error, _BROKEN_OFF):
            return JobError(f"{lead}: {error}", at=place, fix="check the worker's AWS settings", code="COMMON-01")
        else:
            what = f"broke off: {error}"
        return TransientError(f"{lead}: {endpoint} {what}", at=place, fix=fix, code="COMMON-01")
