"""The options by which a catalog and its files are reached."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias
from urllib.parse import unquote

from pydantic import Field, model_validator

from qanat.connectors.iceberg.settings import (
    CATALOG,
    HADOOP,
    SIGNER,
    CatalogSettings,
    CatalogType,
    bucket_and_path,
    is_secret,
    read_settings,
    require_address,
)
from qanat.connectors.local_paths import LocalPath, blaming_option, missing_path_fix
from qanat.connectors.options import OptionError, Options
from qanat.connectors.storage.options import LocalConnection, local_path
from qanat.model.confinement import Confinement
from qanat.model.errors import JobError
from qanat.model.masking import MASK

Name: TypeAlias = tuple[str, ...]
"""The levels of a namespace, and then a table."""

_PASSWORD_IN_URI = re.compile(r"//[^/:@]*:([^/]*)@|[?&]password=([^&]*)")


def name_of(namespace: str, table: str) -> Name:
    return (*namespace.split("."), table)


class CatalogOptions(Options):
    catalog_name: str = Field("default", description="The catalog's name. A `jdbc` catalog keeps its tables under it.")
    catalog_config: dict[str, str] = Field(
        alias=CATALOG,
        description="`type` (`hadoop`, `hive`, `rest`, `jdbc` or `glue`) or `catalog-impl`, `warehouse`, `uri`, "
        "and credentials.",
    )
    hadoop_config: dict[str, str] = Field({}, alias=HADOOP, description="The `fs.s3a.*` settings, as for `S3File`.")
    hadoop_conf_path: LocalPath | None = Field(
        None,
        alias="iceberg.hadoop-conf-path",
        description="A folder with `core-site.xml`, `hdfs-site.xml` or `hive-site.xml`. `hadoop.config` wins.",
    )
    namespace: str = Field("default", description="The table's namespace, with dots between its levels.")
    case_sensitive: bool = Field(False, description="Whether columns' names must match in letter case too.")

    without_effect: ClassVar[dict[str, str]] = {"catalog_type": f"the type is in {CATALOG}"}
    unsupported: ClassVar[dict[str, str]] = dict.fromkeys(
        ("kerberos_principal", "kerberos_keytab_path", "krb5_path"), "use a catalog that does not need Kerberos"
    )
    adjustable: ClassVar[frozenset[str]] = frozenset({"hadoop_config", "hadoop_conf_path"})

    @cached_property
    def written_settings(self) -> CatalogSettings:
        """Without what Hadoop's files on the worker add."""
        return read_settings(self.catalog_name, self.catalog_config, self.hadoop_config)

    def settings(self) -> CatalogSettings:
        try:
            settings = read_settings(self.catalog_name, self.catalog_config, self._site_files() | self.hadoop_config)
            require_address(settings)
        except OptionError as error:
            raise JobError(error.cause, at=self.hadoop_conf_path, fix=error.fix) from None
        if settings.warehouse and settings.type is not CatalogType.REST and ":/" not in settings.warehouse:
            return replace(settings, warehouse=local_path(settings.warehouse))  # Other readers start elsewhere.
        return settings

    def is_same_catalog(self, other: CatalogOptions) -> bool:
        def address(own: CatalogSettings) -> object:
            if own.type is CatalogType.HADOOP:
                return bucket_and_path(own.warehouse or ""), own.s3.get("fs.s3a.endpoint")
            return own.type, own.uri, own.warehouse, own.database and own.name

        return address(self.written_settings) == address(other.written_settings)

    @classmethod
    def stand_in(cls, option: str, key: str) -> str | None:
        return MASK if option in (CATALOG, HADOOP) and is_secret(key) else None

    def secrets(self) -> list[str]:
        found = [value for key, value in (self.catalog_config | self.hadoop_config).items() if is_secret(key)]
        in_uri = [first or second for first, second in _PASSWORD_IN_URI.findall(self.catalog_config.get("uri", ""))]
        return [secret for secret in (*found, *in_uri, *map(unquote, in_uri)) if secret]

    def warnings(self) -> list[OptionError]:
        own = self.written_settings
        found = [OptionError(f"{key} has no effect on a {own.type} catalog", CATALOG, key) for key in own.unknown]
        if SIGNER in self.hadoop_config:
            found.append(OptionError(f"{SIGNER} has no effect: requests are signed in version 4", HADOOP, SIGNER))
        return found

    def stay_within(self, confinement: Confinement) -> None:
        """A catalog may put a table anywhere, so each path and bucket is checked again when it is used."""
        own = self.written_settings
        if own.database and own.database.dialect == "sqlite":
            with blaming_option(CATALOG, "uri"):
                confinement.require_path(own.database.database)
        if own.warehouse and own.type is not CatalogType.REST:
            bucket, path = bucket_and_path(own.warehouse)
            if not bucket:
                LocalConnection.require_allowed(confinement, path, CATALOG, "warehouse")

    def _site_files(self) -> dict[str, str]:
        if not self.hadoop_conf_path:
            return {}
        from xml.etree import ElementTree

        folder, found = Path(self.hadoop_conf_path), dict[str, str]()
        if not folder.is_dir():
            raise JobError("there is no such folder", at=str(folder), fix=missing_path_fix())
        for file in (folder / f"{name}-site.xml" for name in ("core", "hdfs", "hive")):
            Confinement.from_environment().require_path(file)
            try:
                entries: Any = ElementTree.parse(file).iter("property") if file.exists() else ()
            except (OSError, ElementTree.ParseError) as error:
                raise JobError(f"cannot read it: {error}", at=str(file), fix="mend it, or take it away") from None
            found |= {each.findtext("name", "").strip(): each.findtext("value", "").strip() for each in entries}
        return found

    @model_validator(mode="after")
    def _check_catalog(self) -> Self:
        own = self.written_settings
        if not self.hadoop_conf_path:
            require_address(own)
            if own.s3:
                own.bucket("any")
        return self
