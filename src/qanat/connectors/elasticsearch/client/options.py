"""How a cluster is reached, which the source and the sink share."""

from __future__ import annotations

from typing import ClassVar, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, model_validator

from qanat.connectors.hosts import host_text
from qanat.connectors.local_paths import LocalPath
from qanat.connectors.options import OptionError, Options

CATALOG = "Elasticsearch"
_PORTS = {"http": 80, "https": 443}
_USUAL_PORT = 9200


class Host(NamedTuple):
    scheme: str
    name: str
    port: int
    prefix: str

    def __str__(self) -> str:
        return f"{self.scheme}://{host_text(self.name, self.port)}{self.prefix}"

    @staticmethod
    def parse(written: str) -> Host:
        """Raises `ValueError`, which does not repeat what is written, since that may hold a password."""
        if "@" in written:
            raise ValueError("a host cannot hold a login")
        has_scheme = "://" in written
        try:
            url = urlsplit(written.strip() if has_scheme else f"http://{written.strip()}")
            port = url.port or (_PORTS.get(url.scheme) if has_scheme else _USUAL_PORT)
        except ValueError:
            raise ValueError("this is no host's address") from None
        if not (url.scheme in _PORTS and url.hostname and port) or url.query or url.fragment:
            raise ValueError("this is no host's address")
        return Host(url.scheme, url.hostname, port, url.path.rstrip("/"))


class ClusterOptions(Options):
    hosts: list[str] = Field(
        min_length=1, description="Nodes of one cluster, each as `host:port` or `https://host:port`."
    )
    username: str | None = Field(None, description="The account, for basic authentication.")
    password: SecretStr | None = Field(None, description="Its password.")
    tls_verify_certificate: bool = Field(True, description="Whether a node's certificate must be a trusted one.")
    tls_verify_hostname: bool = Field(True, description="Whether that certificate must name the host.")
    tls_keystore_path: LocalPath | None = Field(None, description="The client's key, in PEM, PKCS12 or JKS.")
    tls_keystore_password: SecretStr | None = Field(None, description="The password of that store and its key.")
    tls_truststore_path: LocalPath | None = Field(
        None, description="The authorities to trust in place of the system's, in PEM, PKCS12 or JKS."
    )
    tls_truststore_password: SecretStr | None = Field(None, description="The password of that store.")

    unsupported: ClassVar[dict[str, str]] = dict.fromkeys(
        ("auth.api_key_id", "auth.api_key", "auth.api_key_encoded"), "log in with username and password"
    )

    @property
    def addresses(self) -> list[Host]:
        return [Host.parse(host) for host in self.hosts]

    def shares_a_host_with(self, other: ClusterOptions) -> bool:
        return not set(self.addresses).isdisjoint(other.addresses)

    @model_validator(mode="after")
    def _check_access(self) -> Self:
        for number, host in enumerate(self.hosts):
            try:
                Host.parse(host)
            except ValueError as error:
                fix = "write host:9200 or https://host:9200, and give a login as username and password"
                raise OptionError(str(error), "hosts", number, fix=fix) from None
        if self.password and not self.username:
            raise OptionError("a password needs a username", "password", code="API-02")
        return self


ACCESS = frozenset(ClusterOptions.model_fields)
"""None of these says which rows go where."""
