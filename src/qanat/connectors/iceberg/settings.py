"""Reads `iceberg.catalog.config` and `hadoop.config`. Only known keys reach pyiceberg, since some others load code."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase

from pydantic import ValidationError

from qanat.connectors.iceberg.database_url import DatabaseUrl, read_database_url
from qanat.connectors.options import OptionError
from qanat.connectors.storage.s3_options import S3Connection
from qanat.connectors.storage.s3_properties import is_for_s3

CATALOG, HADOOP = "iceberg.catalog.config", "hadoop.config"
SIGNER = "fs.s3a.signing.algorithm"
"""Requests are signed in version 4 whatever it says."""
_LOCATION = re.compile(r"(?:(?P<scheme>[A-Za-z][\w+.-]*):(?://(?P<host>[^/]*))?(?=/|$))?(?P<path>.*)", re.DOTALL)


class CatalogType(StrEnum):
    HADOOP = "hadoop"
    HIVE = "hive"
    REST = "rest"
    JDBC = "jdbc"
    GLUE = "glue"


_TYPES = {each.value: each for each in CatalogType} | {"sql": CatalogType.JDBC}
_CLASSES = {
    "org.apache.iceberg.hadoop.HadoopCatalog": CatalogType.HADOOP,
    "org.apache.iceberg.hive.HiveCatalog": CatalogType.HIVE,
    "org.apache.iceberg.rest.RESTCatalog": CatalogType.REST,
    "org.apache.iceberg.jdbc.JdbcCatalog": CatalogType.JDBC,
    "org.apache.iceberg.aws.glue.GlueCatalog": CatalogType.GLUE,
}
_PASSED_ON = {
    CatalogType.HIVE: ("ugi",),
    CatalogType.REST: (
        "token",
        "credential",
        "scope",
        "audience",
        "resource",
        "oauth2-server-uri",
        "prefix",
        "header.*",
    ),
    CatalogType.GLUE: ("glue.id", "glue.endpoint", "glue.region", "glue.skip-archive"),
}
_FOR_S3 = {
    "s3.endpoint": "fs.s3a.endpoint",
    "s3.access-key-id": "fs.s3a.access.key",
    "s3.secret-access-key": "fs.s3a.secret.key",
    "s3.session-token": "fs.s3a.session.token",
    "s3.path-style-access": "fs.s3a.path.style.access",
    "s3.region": "fs.s3a.endpoint.region",
    "client.region": "fs.s3a.endpoint.region",
    "client.credentials-provider": "fs.s3a.aws.credentials.provider",
}
_READ_HERE = ("type", "catalog-impl", "warehouse", "uri", "jdbc.user", "jdbc.password", *_FOR_S3)
_WITHOUT_EFFECT = ("io-impl", "clients", "cache-enabled", "cache.*", "client.pool.*", "property-version")
_REFUSED = {
    "py-*": "remove it: it would load code",
    "auth*": "give token or credential",
    "rest.auth.*": "give token or credential",
    "rest.sigv4*": "use type = glue",
    "s3.sse.*": f"set fs.s3a.encryption.algorithm in {HADOOP}",
    "s3.acl": f"set fs.s3a.acl.default in {HADOOP}",
    "client.assume-role.*": "name a profile that assumes the role in AWS_PROFILE on the worker",
    "encryption.*": "use a table that is not encrypted",
    "table-default.*": "put it in iceberg.table.auto-create-props",
    "table-override.*": "put it in iceberg.table.auto-create-props",
}


@dataclass(frozen=True)
class CatalogSettings:
    name: str
    type: CatalogType
    warehouse: str | None
    uri: str | None = field(repr=False)
    database: DatabaseUrl | None
    passed_on: Mapping[str, str] = field(repr=False)
    s3: Mapping[str, str] = field(repr=False)
    """Under Hadoop's names."""
    unknown: tuple[str, ...]

    def bucket(self, name: str) -> S3Connection:
        try:
            connection = S3Connection.model_validate({"bucket": name, "hadoop_s3_properties": dict(self.s3)})
        except ValidationError as error:
            fault = error.errors()[0].get("ctx", {}).get("error")
            if not isinstance(fault, OptionError):
                raise
            cause = re.sub(r"\b(access|secret)_key\b", r"fs.s3a.\1.key", fault.cause)
            fix = fault.fix and re.sub(r"\b(access|secret)_key\b", r"fs.s3a.\1.key", fault.fix)
            raise OptionError(cause, HADOOP, fix=fix, lacking=fault.lacking) from None
        return connection


def bucket_and_path(location: str) -> tuple[str | None, str]:
    """No bucket: it is on the worker's disk."""
    found = _LOCATION.fullmatch(location)
    assert found
    scheme, host = (found["scheme"] or "file").lower(), found["host"]
    if scheme in ("s3", "s3a", "s3n") and host:
        return host, found["path"] or "/"
    if scheme == "file" and not host:
        return None, found["path"]
    if scheme == "file":
        raise OptionError(f"{location!r} names a host", CATALOG, "warehouse", fix="write file:///path")
    fix = "use a local folder, or s3a://bucket/path"
    raise OptionError(f"{scheme}: is not supported", CATALOG, "warehouse", fix=fix, lacking=f"Iceberg on {scheme}")


def read_settings(name: str, catalog: Mapping[str, str], hadoop: Mapping[str, str]) -> CatalogSettings:
    for key in catalog:
        if fix := next((fix for pattern, fix in _REFUSED.items() if fnmatchcase(key, pattern)), None):
            raise OptionError(f"{key} is not supported", CATALOG, key, fix=fix, lacking=f"Iceberg's {key}")
    type_ = _type_of(catalog)
    uri, warehouse = catalog.get("uri"), catalog.get("warehouse")
    if type_ is CatalogType.HIVE:
        uri = uri or hadoop.get("hive.metastore.uris")
        warehouse = warehouse or hadoop.get("hive.metastore.warehouse.dir")
    if warehouse and type_ is not CatalogType.REST:  # There it may be a mere name.
        warehouse = _whole(warehouse, hadoop.get("fs.defaultFS", ""))
    passed_on = {key: value for key, value in catalog.items() if _is_among(key, _PASSED_ON.get(type_, ()))}
    s3 = {key: value for key, value in hadoop.items() if is_for_s3(key) and key != SIGNER}
    s3 |= {_FOR_S3[key]: value for key, value in catalog.items() if key in _FOR_S3}
    database = None
    if type_ is CatalogType.JDBC and uri:
        database = read_database_url(uri, catalog.get("jdbc.user"), catalog.get("jdbc.password"), CATALOG, "uri")
    unknown = tuple(key for key in catalog if key not in passed_on and not _is_among(key, _READ_HERE + _WITHOUT_EFFECT))
    return CatalogSettings(name, type_, warehouse, uri, database, passed_on, s3, unknown)


def require_address(settings: CatalogSettings) -> None:
    key = "warehouse" if settings.type is CatalogType.HADOOP else "uri"
    if settings.type is not CatalogType.GLUE and not getattr(settings, key):
        raise OptionError(f"a {settings.type} catalog needs {key}", CATALOG, fix=f"add {key}", code="API-02")


def is_secret(key: str) -> bool:
    return key.lower().endswith(("key", "key-id", "token", "password", "credential", "authorization", "secret"))


def _type_of(catalog: Mapping[str, str]) -> CatalogType:
    fix = f"set type to one of {', '.join(CatalogType)}"
    if written := catalog.get("catalog-impl"):
        if written not in _CLASSES:
            cause = f"{written} is Java code, which Qanat cannot run"
            raise OptionError(cause, CATALOG, "catalog-impl", fix=fix, lacking=f"the Iceberg catalog {written}")
        return _CLASSES[written]
    if (written := catalog.get("type", "hive").lower()) not in _TYPES:
        raise OptionError(f"there is no catalog of the type {written!r}", CATALOG, "type", fix=fix)
    return _TYPES[written]


def _whole(warehouse: str, default_file_system: str) -> str:
    if warehouse.startswith("/") and "://" in default_file_system and not default_file_system.startswith("file:"):
        warehouse = default_file_system.rstrip("/") + warehouse
    bucket_and_path(warehouse)
    return warehouse.rstrip("/") or "/"


def _is_among(key: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns)
