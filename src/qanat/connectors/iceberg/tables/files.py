"""A table's files, on Qanat's own storages: they sync to disk, keep to the confinement, and have timeouts."""

from __future__ import annotations

import errno
import io
import os
import posixpath
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from pyiceberg.io import FileIO, InputFile, InputStream, OutputFile, OutputStream

from qanat.connectors.extras import needing
from qanat.connectors.iceberg.settings import CatalogSettings, bucket_and_path
from qanat.connectors.iceberg.tables.progress import Progress
from qanat.connectors.options import OptionError
from qanat.connectors.storage.contract import NewFile, Storage
from qanat.connectors.storage.local import LocalStorage
from qanat.model.confinement import Confinement
from qanat.model.errors import JobError, TransientError


class Files(FileIO):
    """Locations are URLs or paths, as a table's metadata has them."""

    def __init__(self, settings: CatalogSettings, progress: Progress) -> None:
        super().__init__()
        self.progress = progress
        self._settings = settings
        self._storages: dict[str | None, Storage] = {None: LocalStorage()}

    def new_input(self, location: str) -> InputFile:
        return _SmallFile(self, location)

    def new_output(self, location: str) -> OutputFile:
        return _SmallFile(self, location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        """A file or a folder, which need not exist."""
        storage, path = self._locate(location if isinstance(location, str) else location.location)
        storage.remove(path)

    def size(self, location: str) -> int | None:
        storage, path = self._locate(location)
        return entry.size if (entry := storage.entry(path)) else None

    def below(self, folder: str) -> Iterator[str]:
        storage, path = self._locate(folder)
        if storage.is_folder(path):
            yield from (folder + entry.path.removeprefix(path) for entry in storage.walk(path, follows_links=False))

    def open(self, location: str) -> BinaryIO:
        storage, path = self._locate(location)
        return storage.open(path)

    def read(self, location: str) -> bytes:
        with self.open(location) as stream:
            return stream.read()

    def create(self, location: str) -> NewFile:
        storage, path = self._locate(location)
        if isinstance(storage, LocalStorage):
            storage.make_folder(posixpath.dirname(path))
        return storage.create(path)

    def write(self, location: str, data: bytes) -> None:
        file = self.create(location)
        try:
            file.stream.write(data)
            file.complete()
        except BaseException:
            file.abandon()
            raise

    def replace(self, location: str, data: bytes) -> None:
        """No reader sees part of it."""
        storage, path = self._locate(location)
        if isinstance(storage, LocalStorage):
            storage.move(self._written_beside(path, data), path)
        else:
            self.write(location, data)

    def create_if_absent(self, location: str, data: bytes) -> bool:
        """All at once. Of several who try, one succeeds."""
        storage, path = self._locate(location)
        if not isinstance(storage, LocalStorage):
            from qanat.connectors.iceberg.tables.bucket import Bucket

            assert isinstance(storage, Bucket)
            return storage.create_if_absent(path, data)
        hidden = self._written_beside(path, data)
        try:
            os.link(hidden, path)  # A rename would replace what is there.
            folder = os.open(posixpath.dirname(path), os.O_RDONLY)
            with suppress(OSError):  # Some network file systems cannot sync a folder.
                os.fsync(folder)
            os.close(folder)
        except FileExistsError:
            return False
        except OSError as error:
            if error.errno in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
                cause = "this file system has no hard links, so a hadoop catalog cannot commit safely on it"
                raise JobError(cause, at=path, fix="use another type of catalog") from None
            raise TransientError(f"cannot write it: {error.strerror}", at=path) from None
        finally:
            storage.remove(hidden)
        return True

    def close(self) -> None:
        for storage in self._storages.values():
            storage.close()

    def _written_beside(self, path: str, data: bytes) -> str:
        hidden = posixpath.join(posixpath.dirname(path), f".{uuid.uuid4().hex}")
        self.write(hidden, data)
        return hidden

    def _locate(self, location: str) -> tuple[Storage, str]:
        try:
            bucket, path = bucket_and_path(location)
            if bucket and bucket not in self._storages:
                connection = self._settings.bucket(bucket)
                connection.stay_within(Confinement.from_environment())
                with needing("s3", "Iceberg on S3"):
                    from qanat.connectors.iceberg.tables.bucket import Bucket
                self._storages[bucket] = Bucket(connection)
        except OptionError as error:
            raise JobError(error.cause, at=location, fix=error.fix) from None
        return self._storages[bucket], self._storages[bucket].resolve(path)


class _SmallFile(InputFile, OutputFile):
    """Metadata or a manifest, which pyiceberg reads and writes whole."""

    def __init__(self, files: Files, location: str) -> None:
        super().__init__(location)
        self._files = files
        self._size: int | None = None

    def __len__(self) -> int:
        return self._size or self._files.size(self.location) or 0

    def exists(self) -> bool:
        return self._files.size(self.location) is not None

    def open(self, seekable: bool = True) -> InputStream:
        return io.BytesIO(self._files.read(self.location))

    def to_input_file(self) -> InputFile:
        return self

    def create(self, overwrite: bool = False) -> OutputStream:
        return _Gathered(self)

    def store(self, data: bytes) -> None:
        self._files.write(self.location, data)
        self._size = len(data)


class _Gathered:
    def __init__(self, file: _SmallFile) -> None:
        self._file = file
        self._buffer = io.BytesIO()

    def write(self, b: bytes) -> int:
        return self._buffer.write(b)

    def tell(self) -> int:
        return self._buffer.tell()

    def close(self) -> None:
        self._file.store(self._buffer.getvalue())

    def __enter__(self) -> _Gathered:
        return self

    def __exit__(self, *failure: object) -> None:
        if not any(failure):
            self.close()
