"""The options by which a bucket is reached."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import ClassVar, Self

from pydantic import Field, SecretStr, model_validator

from qanat.connectors.extras import needing
from qanat.connectors.options import OptionError
from qanat.connectors.storage.contract import Storage
from qanat.connectors.storage.logins import HOST
from qanat.connectors.storage.options import Connection
from qanat.connectors.storage.s3_properties import OPTION, Properties, is_for_s3, is_secret, read_properties
from qanat.model.confinement import Confinement
from qanat.model.environment import ALLOWED_VARIABLES
from qanat.model.masking import MASK

BUCKET_URL = re.compile(r"(?:s3[an]?://)?(?P<name>[A-Za-z0-9._-]{1,255})(?P<path>/.*)?", re.DOTALL)
_ENDPOINT = re.compile(rf"(?:https?://)?(?:{HOST.pattern})(?::(?P<port>[0-9]{{1,5}}))?(?:/[\w./-]*)?", re.IGNORECASE)
_REGION_IN_ENDPOINT = re.compile(r"[.-]([a-z]{2}(?:-gov)?-[a-z]+-\d+)\.(?:vpce\.)?amazonaws\.com")
_PROVIDER = "fs.s3a.aws.credentials.provider"
_KEY_PROVIDERS = {"SimpleAWSCredentialsProvider", "TemporaryAWSCredentialsProvider"}
_OWN_KEY = "AWS_ACCESS_KEY_ID"
"""Leave to read it stands for leave to use the worker's credentials, wherever they come from."""
_ANONYMOUS = "AnonymousAWSCredentialsProvider"
_INSTANCE, _CONTAINER = "iam-role", "container-role"
METADATA_SOURCES = frozenset({_INSTANCE, _CONTAINER})
"""botocore's names for the credentials that it gets from a cloud's metadata service."""
_WORKER_PROVIDERS: dict[str, frozenset[str]] = {
    "EnvironmentVariableCredentialsProvider": frozenset(),
    "ProfileCredentialsProvider": frozenset(),
    "WebIdentityTokenCredentialsProvider": frozenset(),
    "WebIdentityTokenFileCredentialsProvider": frozenset(),
    "InstanceProfileCredentialsProvider": frozenset({_INSTANCE}),
    "ContainerCredentialsProvider": frozenset({_CONTAINER}),
    "IAMInstanceCredentialsProvider": METADATA_SOURCES,
    "EC2ContainerCredentialsProviderWrapper": METADATA_SOURCES,
    "DefaultAWSCredentialsProviderChain": METADATA_SOURCES,
    "DefaultCredentialsProvider": METADATA_SOURCES,
}
"""Each with the metadata services that it asks."""


class S3Connection(Connection):
    bucket: str = Field(description="`s3a://name`.")
    endpoint: str | None = Field(
        None, alias="fs.s3a.endpoint", description="The store's host or URL. By default `s3.amazonaws.com`."
    )
    credentials_provider: str | None = Field(
        None,
        alias="fs.s3a.aws.credentials.provider",
        description="One of Hadoop's or AWS's classes. Cloud metadata is asked for credentials only if it says so.",
    )
    access_key: SecretStr | None = Field(None, description="The id of a key.")
    secret_key: SecretStr | None = Field(None, description="Its secret.")
    hadoop_s3_properties: dict[str, str] = Field({}, description="More settings, such as `fs.s3a.path.style.access`.")

    old_names: ClassVar[dict[str, str]] = {"access_secret": "secret_key"}
    adjustable: ClassVar[frozenset[str]] = frozenset(
        {"endpoint", "credentials_provider", "access_key", "secret_key", "hadoop_s3_properties"}
    )

    @property
    def bucket_name(self) -> str:
        if not (found := BUCKET_URL.fullmatch(self.bucket.strip())):
            raise OptionError("bucket does not name a bucket", "bucket", fix="write s3a://name")
        return found["name"]

    @property
    def is_anonymous(self) -> bool:
        return self._providers()[:1] == [_ANONYMOUS] or (
            _ANONYMOUS in self._providers() and not self.settings().access_key
        )

    @property
    def metadata_sources(self) -> set[str]:
        """Those of `METADATA_SOURCES` that the job asks for."""
        return {source for name in self._providers() for source in _WORKER_PROVIDERS.get(name, ())}

    def settings(self) -> Properties:
        """The properties, with what the other options say, and the endpoint as a URL."""
        own = read_properties(self.hadoop_s3_properties, self.bucket_name)
        endpoint = (self.endpoint or own.endpoint or "s3.amazonaws.com").strip().rstrip("/")
        if not (found := _ENDPOINT.fullmatch(endpoint)) or int(found["port"] or 0) > 65_535:
            fix = "write, for example, s3.eu-west-1.amazonaws.com or http://minio:9000"
            raise OptionError("the endpoint is neither a host nor a URL", "fs.s3a.endpoint", fix=fix)
        in_endpoint = _REGION_IN_ENDPOINT.search(endpoint)
        return replace(
            own,
            access_key=own.access_key or (self.access_key.get_secret_value() if self.access_key else None),
            secret_key=own.secret_key or (self.secret_key.get_secret_value() if self.secret_key else None),
            provider=self.credentials_provider or own.provider,
            endpoint=endpoint if "://" in endpoint else f"{'https' if own.uses_tls else 'http'}://{endpoint}",
            region=own.region or (in_endpoint[1] if in_endpoint else None),
        )

    def storage(self) -> Storage:
        with needing("s3", "S3File"):
            from qanat.connectors.storage.s3 import S3Storage
        return S3Storage(self)

    def address(self) -> str:
        return f"s3a://{self.bucket_name}"

    def site(self) -> object:
        return self.address(), self.settings().endpoint

    @classmethod
    def stand_in(cls, option: str, key: str) -> str | None:
        return MASK if option == OPTION and is_secret(key) else None

    def secrets(self) -> list[str]:
        own = [value.strip() for key, value in self.hadoop_s3_properties.items() if is_secret(key)]
        return [*super().secrets(), *filter(None, own)]

    def warnings(self) -> list[OptionError]:
        found = [
            OptionError(f"{key} is not a setting of Hadoop's S3 client, and has no effect", OPTION, key)
            for key in self.hadoop_s3_properties
            if not is_for_s3(key)
        ]
        if self.bucket.strip().rstrip("/").rpartition("://")[2] != self.bucket_name:
            found.append(OptionError("what follows the bucket's name has no effect", "bucket", fix="move it to path"))
        return [*super().warnings(), *found]

    def stay_within(self, confinement: Confinement) -> None:
        if not (self.is_anonymous or self.settings().access_key or confinement.allows_variable(_OWN_KEY)):
            fix = f"give access_key and secret_key, or ask an administrator to add {_OWN_KEY} to {ALLOWED_VARIABLES}"
            raise OptionError("jobs may not use the worker's own AWS credentials", "bucket", fix=fix)

    def slow_imports(self) -> list[str]:
        return [*super().slow_imports(), f"{__package__}.s3"]

    def _providers(self) -> list[str]:
        return [name.strip().rpartition(".")[2] for name in (self.settings().provider or "").split(",") if name.strip()]

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        settings, providers = self.settings(), self._providers()
        for name in providers:
            if name not in {*_KEY_PROVIDERS, *_WORKER_PROVIDERS, _ANONYMOUS}:
                fix = "give access_key and secret_key, or remove it to use the worker's AWS credentials"
                lacking = f"the S3 credentials provider {name}"
                raise OptionError(f"{lacking} is not supported", _PROVIDER, fix=fix, lacking=lacking)
        keys = {"access_key": settings.access_key, "secret_key": settings.secret_key}
        if any(keys.values()) or settings.session_token or (providers and _KEY_PROVIDERS.issuperset(providers)):
            for name, key in keys.items():
                if not key:
                    raise OptionError(f"{name} is missing", fix="give both access_key and secret_key", code="API-02")
        for name, key in {"access_key": settings.access_key, "fs.s3a.session.token": settings.session_token}.items():
            if key and not re.fullmatch(r"[!-~]+", key):
                raise OptionError(f"{name} holds a space or a character that no key has", name, fix="paste it again")
        return self
