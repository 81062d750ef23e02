"""The file sources: one for each kind of storage."""

from __future__ import annotations

from typing import Any

from pydantic import Field, model_validator

from qanat.connectors.file.source.options import FileSourceOptions, FileTable
from qanat.connectors.storage.logins import FtpConnection, SftpConnection
from qanat.connectors.storage.options import LocalConnection
from qanat.connectors.storage.s3_options import S3Connection
from qanat.model.confinement import Confinement

_TABLES = FileSourceOptions.model_fields["tables_configs"].description


class LocalFileSource(LocalConnection, FileSourceOptions):
    """Files on the disk of the worker that runs the task."""

    def stay_within(self, confinement: Confinement) -> None:
        for number, table in enumerate(self.tables):
            above = ("tables_configs", number) if self.tables_configs else ()
            self.require_allowed(confinement, table.path, *above, "path")


class S3Table(S3Connection, FileTable):
    pass


class S3FileSource(S3Connection, FileSourceOptions):
    """Files in S3, or in a store that speaks its protocol."""

    tables_configs: list[S3Table] | None = Field(None, description=_TABLES)  # type: ignore[assignment]

    @model_validator(mode="before")
    @classmethod
    def _share_connection(cls, block: Any) -> Any:
        return S3Connection.shared_with_tables(block)


class SftpTable(SftpConnection, FileTable):
    pass


class SftpFileSource(SftpConnection, FileSourceOptions):
    """Files on an SFTP server."""

    tables_configs: list[SftpTable] | None = Field(None, description=_TABLES)  # type: ignore[assignment]

    @model_validator(mode="before")
    @classmethod
    def _share_connection(cls, block: Any) -> Any:
        return SftpConnection.shared_with_tables(block)


class FtpTable(FtpConnection, FileTable):
    pass


class FtpFileSource(FtpConnection, FileSourceOptions):
    """Files on an FTP server."""

    tables_configs: list[FtpTable] | None = Field(None, description=_TABLES)  # type: ignore[assignment]

    @model_validator(mode="before")
    @classmethod
    def _share_connection(cls, block: Any) -> Any:
        return FtpConnection.shared_with_tables(block)
