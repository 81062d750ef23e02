"""Where files live: the local disk, S3, SFTP and FTP."""
