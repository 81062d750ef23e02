"""Reads `hadoop_s3_properties`. Each key of Hadoop's S3 client is honoured, has no effect, or is refused."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from qanat.connectors.options import OptionError

OPTION = "hadoop_s3_properties"
_PREFIX = "fs.s3a."
_SMALLEST_PART, _LARGEST_PART = 5 << 20, 5 << 30


@dataclass(frozen=True)
class Properties:
    access_key: str | None = field(default=None, repr=False)
    secret_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    provider: str | None = None
    endpoint: str | None = None
    region: str | None = None
    is_path_style: bool = False
    uses_tls: bool = True
    connect_seconds: float = 30
    silence_seconds: float = 60
    retries: int = 2
    part_bytes: int = 64 << 20
    encryption: str | None = None
    encryption_key: str | None = field(default=None, repr=False)
    acl: str | None = None
    storage_class: str | None = None
    requester_pays: bool = False


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("true or false")
    return text.lower() == "true"


def _amount(text: str, units: Mapping[str, float], expected: str) -> float:
    if not (found := re.fullmatch(r"([0-9]{1,12})\s*([a-z]*)", text.lower())) or found[2] not in units:
        raise ValueError(expected)
    return int(found[1]) * units[found[2]]


def _seconds(text: str) -> float:
    units = {"": 0.001, "ms": 0.001, "s": 1, "m": 60, "h": 3600}
    return min(_amount(text, units, "milliseconds, or a time such as 30s") or 86_400, 86_400)  # 0 is Hadoop's "never".


def _part_bytes(text: str) -> int:
    units = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
    return min(max(int(_amount(text, units, "bytes, or a size such as 64M")), _SMALLEST_PART), _LARGEST_PART)


def _region(text: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*", text):
        raise ValueError("a region such as eu-west-1")
    return text


def _one_of(**meanings: str) -> Callable[[str], str]:
    def plain(text: str) -> str:
        return re.sub(r"[-_]", "", text.lower())

    def read(text: str) -> str:
        for name, meaning in meanings.items():
            if plain(name) == plain(text):
                return meaning
        raise ValueError(" or ".join(name.replace("_", "-") for name in meanings))

    return read


_encryption = _one_of(AES256="AES256", SSE_KMS="aws:kms", DSSE_KMS="aws:kms:dsse")
_OTHER_ENCRYPTIONS = ("SSE-C", "CSE-KMS", "CSE-CUSTOM")
_acl = _one_of(
    Private="private",
    PublicRead="public-read",
    PublicReadWrite="public-read-write",
    AuthenticatedRead="authenticated-read",
    BucketOwnerRead="bucket-owner-read",
    BucketOwnerFullControl="bucket-owner-full-control",
)
# The archive classes are left out: a staged file could not be copied to its place.
_CLASSES = ("standard", "reduced_redundancy", "standard_ia", "onezone_ia", "intelligent_tiering", "glacier_ir")
_HONOURED: dict[str, tuple[str, Callable[[str], Any]]] = {
    "access.key": ("access_key", str),
    "secret.key": ("secret_key", str),
    "session.token": ("session_token", str),
    "aws.credentials.provider": ("provider", str),
    "endpoint": ("endpoint", str),
    "endpoint.region": ("region", _region),
    "path.style.access": ("is_path_style", _boolean),
    "connection.ssl.enabled": ("uses_tls", _boolean),
    "connection.establish.timeout": ("connect_seconds", _seconds),
    "connection.timeout": ("silence_seconds", _seconds),
    "attempts.maximum": ("retries", lambda text: int(_amount(text, {"": 1}, "a number"))),
    "multipart.size": ("part_bytes", _part_bytes),
    "encryption.algorithm": ("encryption", _encryption),
    "server-side-encryption-algorithm": ("encryption", _encryption),
    "encryption.key": ("encryption_key", str),
    "server-side-encryption.key": ("encryption_key", str),
    "acl.default": ("acl", _acl),
    "create.storage.class": ("storage_class", _one_of(**{name: name.upper() for name in _CLASSES})),
    "requester.pays.enabled": ("requester_pays", _boolean),
}
_WITHOUT_EFFECT = (
    *("impl", "impl.disable.cache", "buffer.dir", "fast.*", "block.size", "readahead.range", "paging.maximum"),
    *("connection.maximum", "connection.ttl", "connection.keepalive", "connection.idle.time", "socket.*"),
    *("connection.request.timeout", "connection.acquisition.timeout", "threads.*", "max.total.tasks", "executor.*"),
    *("retry.*", "multipart.threshold", "multipart.purge*", "multiobjectdelete.enable", "bulk.delete.*"),
    *("list.version", "bucket.probe", "directory.marker.retention", "change.detection.*", "committer.*"),
    *("experimental.*", "input.*", "prefetch.*", "vectored.*", "user.agent.prefix", "ssl.channel.mode"),
    *("metadatastore.*", "s3guard.*", "audit.*", "etag.checksum.enabled", "downgrade.syncable.exceptions"),
)
"""These tune Hadoop's own client."""
_INSTEAD = {
    "proxy.*": "set HTTPS_PROXY on the worker",
    "assumed.role.*": "name a profile that assumes the role in AWS_PROFILE on the worker",
    "sign*": "remove it if the store takes version 4 signatures",
    "*credential.provider.path": "give access_key and secret_key, or use the worker's AWS credentials",
    "*": "remove it if the job can do without",
}


def read_properties(written: Mapping[str, str], bucket: str) -> Properties:
    own = f"{_PREFIX}bucket.{bucket}."
    values = {}
    for key in sorted(written, key=lambda key: key.startswith(own)):  # The bucket's own keys win.
        name, text = key.removeprefix(own).removeprefix(_PREFIX), written[key].strip()
        if not is_for_s3(key) or not text or name.startswith("bucket."):
            continue
        if name in _HONOURED:
            attribute, read = _HONOURED[name]
            if attribute == "encryption" and (method := text.upper()) in _OTHER_ENCRYPTIONS:
                fix = "use AES256 or SSE-KMS"
                raise OptionError(f"{method} is not supported", OPTION, key, fix=fix, lacking=f"S3's {method}")
            try:
                values[attribute] = read(text)
            except ValueError as expected:
                raise OptionError(f"{key} must be {expected}", OPTION, key) from None
        elif not any(fnmatchcase(name, pattern) for pattern in _WITHOUT_EFFECT):
            fix = next(fix for pattern, fix in _INSTEAD.items() if fnmatchcase(name, pattern))
            raise OptionError(f"{key} is not supported", OPTION, key, fix=fix, lacking=f"S3's {_PREFIX}{name}")
    found = Properties(**values)
    if found.encryption_key and not (found.encryption or "").startswith("aws:kms"):
        fix = "set fs.s3a.encryption.algorithm = SSE-KMS"
        raise OptionError("an encryption key is given, and nothing would use it", OPTION, fix=fix)
    return found


def is_for_s3(key: str) -> bool:
    return key.startswith(_PREFIX) or key == "hadoop.security.credential.provider.path"


def is_secret(key: str) -> bool:
    return key.lower().endswith(("key", "keyid", "token", "password"))
