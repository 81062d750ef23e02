"""What a job may say of its connection. Nothing here connects."""

import pytest
from pydantic import ValidationError

from qanat.connectors.file.sinks import FtpFileSink, S3FileSink, SftpFileSink
from qanat.connectors.file.sources import FtpFileSource

BUCKET = {"path": "/a", "bucket": "s3a://b", "fs.s3a.endpoint": "127.0.0.1", "access_key": "id", "secret_key": "word"}
LOGIN = {"path": "/a", "host": "127.0.0.1", "user": "me", "password": "word"}


def bucket_with(properties):
    return BUCKET | {"hadoop_s3_properties": properties}


def refusal(model, block):
    with pytest.raises(ValidationError) as caught:
        model.model_validate(block)
    return caught.value.errors()[0]["ctx"]["error"]


@pytest.mark.parametrize(
    ("block", "lacking"),
    [
        (BUCKET | {"fs.s3a.aws.credentials.provider": "com.example.Vault"}, "the S3 credentials provider Vault"),
        (bucket_with({"fs.s3a.bucket.b.assumed.role.arn": "x"}), "S3's fs.s3a.assumed.role.arn"),
        (bucket_with({"fs.s3a.encryption.algorithm": "SSE-C"}), "S3's SSE-C"),
    ],
)
def test_what_only_hadoop_has_is_refused_as_lacking(block, lacking):
    assert refusal(S3FileSink, block).lacking == lacking


@pytest.mark.parametrize(
    ("model", "block", "words"),
    [
        (S3FileSink, BUCKET | {"secret_key": None}, "secret_key is missing"),
        (S3FileSink, BUCKET | {"bucket": "s3a://"}, "does not name a bucket"),
        (S3FileSink, BUCKET | {"fs.s3a.endpoint": "http://me:word@127.0.0.1"}, "neither a host nor a URL"),
        (S3FileSink, bucket_with({"fs.s3a.path.style.access": "yes"}), "must be true or false"),
        (S3FileSink, bucket_with({"fs.s3a.encryption.key": "word"}), "nothing would use it"),
        (SftpFileSink, LOGIN | {"password": None}, "nothing to log in with"),
        (SftpFileSink, LOGIN | {"host": "me:word@127.0.0.1"}, "not a name or an address"),
        (FtpFileSink, LOGIN | {"password": "word\r\nNOOP"}, "line break"),
    ],
)
def test_a_mistake_is_named_without_the_secret(model, block, words):
    error = refusal(model, block)

    assert (words in error.cause, error.lacking) == (True, None)
    assert "word" not in error.cause.split()
    assert "word@" not in error.cause


def test_a_buckets_own_properties_win_and_those_of_other_buckets_are_passed_over():
    properties = {"fs.s3a.bucket.b.multipart.size": "8M", "fs.s3a.multipart.size": "6M", "fs.s3a.bucket.c.proxy": "x"}

    assert S3FileSink.model_validate(bucket_with(properties)).settings().part_bytes == 8 << 20


def test_keys_among_the_properties_are_secrets_too():
    properties = {"fs.s3a.secret.key": "other", "fs.s3a.session.token": "brief", "fs.s3a.endpoint.region": "eu-west-1"}

    assert set(S3FileSink.model_validate(bucket_with(properties)).secrets()) == {"other", "brief"}


def test_tables_share_one_connection():
    first, second = (LOGIN | {"file_format_type": "text", "schema": {"table": name}} for name in "ab")

    assert FtpFileSource.model_validate({"tables_configs": [first, second]}).user == "me"
    assert "another user" in refusal(FtpFileSource, {"tables_configs": [first, second | {"user": "you"}]}).cause
