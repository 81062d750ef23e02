"""The file sinks: one for each kind of storage."""

from __future__ import annotations

from qanat.connectors.file.sink.options import FileSinkOptions
from qanat.connectors.storage.logins import FtpConnection, SftpConnection
from qanat.connectors.storage.options import LocalConnection
from qanat.connectors.storage.s3_options import S3Connection
from qanat.model.confinement import Confinement


class LocalFileSink(LocalConnection, FileSinkOptions):
    """Files on the disk of the worker that runs the task."""

    def stay_within(self, confinement: Confinement) -> None:
        self.require_allowed(confinement, self.path, "path")
        self.require_allowed(confinement, self.tmp_path, "tmp_path")


class S3FileSink(S3Connection, FileSinkOptions):
    """Files in S3, or in a store that speaks its protocol."""


class SftpFileSink(SftpConnection, FileSinkOptions):
    """Files on an SFTP server."""


class FtpFileSink(FtpConnection, FileSinkOptions):
    """Files on an FTP server."""
