import json
import random

import pytest

from qanat.connectors.storage import s3, s3_transfers
from qanat.connectors.storage.s3_client import S3Client
from qanat.model.errors import JobError

DATA = random.Random(1).randbytes(11 << 20)
SMALL_PARTS = {"fs.s3a.multipart.size": "5M"}
PROVIDER = "fs.s3a.aws.credentials.provider"


@pytest.fixture
def folder(new_folder, monkeypatch, tmp_path):
    for name in ("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    return new_folder("s3")


def write(storage, path, data):
    file = storage.create(path)
    file.stream.write(data)
    file.complete()


def head(folder, name):
    return folder.client.head_object(Bucket=folder.bucket, Key=f"folder/{name}")


def test_a_large_file_is_written_and_moved_in_parts(storage_of, folder):
    storage = storage_of(folder, SMALL_PARTS)

    write(storage, "/folder/staged", DATA)
    assert head(folder, "staged")["ETag"].endswith('-3"')
    storage.move("/folder/staged", "/folder/a")

    assert head(folder, "a")["ETag"].endswith('-3"')
    assert folder.files() == {"a": DATA}
    assert folder.unfinished_uploads() == []


def test_a_file_of_exactly_two_parts_has_no_third(storage_of, folder):
    write(storage_of(folder, SMALL_PARTS), "/folder/a", DATA[: 10 << 20])

    assert (folder.get("a"), head(folder, "a")["ETag"][-3:]) == (DATA[: 10 << 20], '-2"')


@pytest.mark.parametrize("size", [(5 << 30) + 1, 5 << 40])
def test_the_parts_of_a_copy_cover_the_largest_object_within_s3s_limits(size):
    ranges = [[int(end) for end in each[6:].split("-")] for each in s3_transfers.copy_ranges(size, 64 << 20)]

    assert [first for first, _ in ranges] == [0] + [last + 1 for _, last in ranges[:-1]]
    assert ranges[-1][1] == size - 1
    assert len(ranges) <= 10_000
    assert all(last - first < 5 << 30 for first, last in ranges)


def test_remove_frees_the_parts_of_an_upload_that_was_killed(storage_of, folder):
    killed = storage_of(folder, SMALL_PARTS)
    file = killed.create("/folder/.staging/1")
    file.stream.write(DATA)
    killed.close()
    assert folder.unfinished_uploads() == ["folder/.staging/1"]

    storage_of(folder).remove("/folder/.staging")

    assert (folder.unfinished_uploads(), folder.names(), folder.folders()) == ([], [], [])
    file.abandon()


def test_a_repeated_move_frees_the_parts_of_the_one_that_was_killed(storage_of, folder):
    folder.client.create_multipart_upload(Bucket=folder.bucket, Key="folder/a")
    folder.client.create_multipart_upload(Bucket=folder.bucket, Key="folder/a-of-another")

    storage_of(folder, SMALL_PARTS).move(folder.put("staged", DATA), "/folder/a")

    assert folder.unfinished_uploads() == ["folder/a-of-another"]


def test_listings_go_past_their_first_page(storage_of, folder, monkeypatch):
    call = S3Client.call

    def with_small_pages(self, doing, key, operation, **arguments):
        return call(self, doing, key, operation, **({"MaxKeys": 3} if "list" in operation else {}) | arguments)

    monkeypatch.setattr(s3.S3Client, "call", with_small_pages)
    paths, storage = [folder.put(f"sub/{number}", b"1") for number in range(10)], storage_of(folder)

    assert sorted(entry.path for entry in storage.walk("/folder")) == paths
    storage.remove("/folder/sub")
    assert folder.names() == []


def test_a_folder_that_had_no_marker_outlives_its_files_once_it_is_made(storage_of, folder):
    storage, path = storage_of(folder), folder.put("sub/a", b"1")

    storage.make_folder("/folder/sub")
    storage.remove(path)

    assert storage.is_folder("/folder/sub")


def test_a_path_may_be_a_url_of_its_own_bucket(storage_of, folder):
    storage = storage_of(folder)

    assert storage.resolve(f"s3a://{folder.bucket}/a?b/") == storage.resolve("a?b") == "/a?b"
    with pytest.raises(JobError, match="not in the bucket"):
        storage.resolve("s3://another/a")


def test_a_missing_bucket_is_never_taken_for_a_missing_file(storage_of, folder):
    for method in ("entry", "is_folder", "open", "remove", "make_folder"):
        with pytest.raises(JobError, match=r"NoSuchBucket(.|\n)*fix: make the bucket"):
            getattr(storage_of(folder, bucket="s3a://absent"), method)("/a")


def test_the_region_and_path_style_are_found_for_an_address(storage_of, folder):
    storage = storage_of(folder, hadoop_s3_properties={})

    assert storage.entry(folder.put("a", b"12")).size == 2
    write(storage, "/folder/b", b"3")
    assert folder.get("b") == b"3"


def test_an_endpoint_without_a_scheme_has_tls_unless_that_is_turned_off(storage_of, folder):
    bare = {"fs.s3a.endpoint": f"127.0.0.1:{folder.server.port}"}

    assert storage_of(folder, {"fs.s3a.connection.ssl.enabled": "false"}, **bare).is_folder("/folder")
    with pytest.raises(JobError, match=r"fix: start fs\.s3a\.endpoint with http://"):
        storage_of(folder, {"fs.s3a.attempts.maximum": "0"}, **bare).is_folder("/folder")


def test_temporary_keys_that_may_read_only_one_file_read_it_and_are_refused_the_rest(storage_of, folder):
    statement = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": [f"arn:aws:s3:::{folder.bucket}/folder/a"]}
    keys = folder.server.connect(service="sts").assume_role(
        RoleArn="arn:aws:iam::0:role/unused",
        RoleSessionName="tests",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]}),
    )["Credentials"]
    storage = storage_of(
        folder,
        {"fs.s3a.session.token": keys["SessionToken"]},
        access_key=keys["AccessKeyId"],
        secret_key=keys["SecretAccessKey"],
    )
    allowed, other = folder.put("a", b"1"), folder.put("b", b"2")

    assert not storage.is_folder(allowed)
    assert storage.open(allowed).read() == b"1"
    for call in (storage.entry, storage.is_folder, lambda path: write(storage, path, b"")):
        with pytest.raises(JobError, match=r"folder/b: .*AccessDenied.*\n  fix: give these credentials access"):
            call(other)


def test_the_workers_credentials_are_used_only_without_keys(storage_of, folder, tmp_path):
    own, asked = folder.connection, tmp_path / "asked"
    keys = {"Version": 1, "AccessKeyId": own["access_key"], "SecretAccessKey": own["secret_key"]}
    (tmp_path / "keys").write_text(json.dumps(keys))
    (tmp_path / "config").write_text(f"[default]\ncredential_process = sh -c 'touch {asked}; cat {tmp_path}/keys'\n")

    assert storage_of(folder, **{PROVIDER: None}).is_folder("/folder")
    assert not asked.exists()
    assert storage_of(folder, **{PROVIDER: None}, access_key=None, secret_key=None).is_folder("/folder")
    assert asked.exists()


@pytest.mark.parametrize("provider", [None, "com.amazonaws.auth.profile.ProfileCredentialsProvider"])
def test_cloud_metadata_is_no_source_of_credentials_for_a_job_that_does_not_name_it(storage_of, folder, provider):
    storage = storage_of(folder, **{PROVIDER: provider}, access_key=None, secret_key=None)
    chain = storage._client._file_system().session.get_component("credential_provider")

    # Judged by the chain itself, before any request, so that not even a failing test looks anything up.
    assert not {"iam-role", "container-role"} & {each.METHOD for each in chain.providers}
    for_roles = chain.get_provider("assume-role")._credential_sourcer
    assert list(filter(for_roles.is_supported, ["Environment", "Ec2InstanceMetadata", "EcsContainer"])) == [
        "Environment"
    ]
    with pytest.raises(JobError, match="there are no credentials"):
        storage.is_folder("/folder")


def test_a_profile_that_the_worker_lacks_is_named(storage_of, folder, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "absent")

    with pytest.raises(JobError, match=r"absent.*\n  fix: check the worker's AWS settings"):
        storage_of(folder).is_folder("/folder")


def test_the_anonymous_provider_sends_no_keys(storage_of, folder):
    storage = storage_of(folder, **{PROVIDER: "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"})

    with pytest.raises(JobError, match="AccessDenied"):
        storage.is_folder("/folder")


@pytest.mark.parametrize(
    ("properties", "field", "expected"),
    [
        ({"fs.s3a.server-side-encryption-algorithm": "AES256"}, "ServerSideEncryption", "AES256"),
        ({"fs.s3a.encryption.algorithm": "SSE-KMS", "fs.s3a.encryption.key": "tests"}, "SSEKMSKeyId", "tests"),
        ({"fs.s3a.create.storage.class": "reduced_redundancy"}, "StorageClass", "REDUCED_REDUNDANCY"),
    ],
)
def test_what_is_asked_of_a_file_holds_after_its_move(storage_of, folder, properties, field, expected):
    storage = storage_of(folder, SMALL_PARTS | properties)

    for name, data in {"small": b"1", "large": DATA[: 6 << 20]}.items():
        write(storage, "/folder/staged", data)
        assert head(folder, "staged")[field].endswith(expected)
        storage.move("/folder/staged", f"/folder/{name}")
        assert head(folder, name)[field].endswith(expected)
        assert storage.open(f"/folder/{name}").read() == data
