"""What workflows refer to by name: connections, environments, pools, alert channels and projects."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field, SecretStr, model_validator

from qanat.connectors.jdbc.address import secrets_in
from qanat.connectors.jdbc.connection_options import ConnectionOptions
from qanat.connectors.options import OptionError
from qanat.model.alerts import Occasion
from qanat.model.errors import ConfigError, JobError
from qanat.model.json import Json
from qanat.model.masking import MASK, secret_variables, sounds_secret
from qanat.model.workflows import ResourceKind
from qanat.workflows.fields import Model, Name, ParameterName, Text, WrittenValue
from qanat.workflows.findings import Findings, Place

_MAX_SECRET_BYTES = 2**16
_ASSIGNMENT = re.compile(r"""(?<![^\s;])(\w+)=(?:'([^']*)'|"([^"]*)"|([^\s;]*))""")
_PLAIN_URL = re.compile(r"(?i)(?:(postgres)(?:ql)?|(mysql|mariadb))(?:\+\w+)?(?=://)|(sqlite)(?=:)")


class Resource(Model):
    model_config = ConfigDict(extra="forbid")

    def to_json(self) -> Json:
        return self.model_dump(mode="json")

    def shown(self) -> Json:
        return self.to_json()


class Connection(Resource):
    url: Text
    user: Name | None = None
    password_env: Name | None = None
    password_file: Name | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(secrets_in(self.url)):
            fix = "take it out, and name the environment variable or the file that holds it on the workers"
            raise OptionError("the URL holds a password, which would be stored", "url", fix=fix)
        if self.password_env and self.password_file:
            raise OptionError("a password comes from a variable or from a file", fix="give only one")
        self.options(None).address()
        return self

    def options(self, password: str | None) -> ConnectionOptions:
        url = self.url.strip()
        if plain := _PLAIN_URL.match(url):
            url = f"jdbc:{'postgresql' if plain[1] else plain[2] or plain[3]}{url[plain.end() :]}"
        secret = None if password is None else SecretStr(password)
        return ConnectionOptions.model_construct(url=url, user=self.user, password=secret)

    def password(self) -> str | None:
        """Read where the step runs."""
        return _secret("the password", self.password_env, self.password_file)


class Environment(Resource):
    script: Annotated[Text, Field(max_length=2**20)]

    def shown(self) -> Json:
        """Such a script often exports passwords."""
        return {
            "lines": len(self.script.splitlines()),
            "sets": [found[1] for found in _ASSIGNMENT.finditer(self.script)],
        }

    def secrets(self) -> list[str]:
        """Those that it spells out."""
        return secret_variables((found[1], found[found.lastindex or 0]) for found in _ASSIGNMENT.finditer(self.script))


class Pool(Resource):
    size: int = Field(ge=0, le=1_000_000)


class Project(Resource):
    param: dict[ParameterName, WrittenValue] = Field({})

    def shown(self) -> Json:
        return {
            "param": {name: MASK if sounds_secret(name) else text for name, text in self.to_json()["param"].items()}
        }


class Channel(Resource):
    url: Text | None = None
    url_env: Name | None = None
    url_file: Name | None = None
    on: tuple[Occasion, ...] = ()
    match: Name = "*"
    waiting_seconds: float = Field(1800, gt=0, le=10**9)
    lag_seconds: float = Field(300, gt=0, le=10**9)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.url, self.url_env, self.url_file))) != 1:
            raise OptionError("a channel has exactly one URL", fix="give it, or the variable or the file that holds it")
        return self

    def target(self) -> str:
        """Read where the alert is sent."""
        return (self.url or _secret("the URL", self.url_env, self.url_file) or "").strip()

    def shown(self) -> Json:
        """Most services carry their token in the URL, some of them in place of the host."""
        return self.to_json() | {"url": self.url and f"{self.url.partition('://')[0][:20]}://{MASK}"}


MODELS: dict[ResourceKind, type[Resource]] = {
    ResourceKind.CONNECTION: Connection,
    ResourceKind.ENVIRONMENT: Environment,
    ResourceKind.POOL: Pool,
    ResourceKind.CHANNEL: Channel,
    ResourceKind.PROJECT: Project,
}


def resource_of(kind: ResourceKind, name: str, given: Json) -> Resource:
    findings = Findings()
    resource = Place(findings, lambda _: f"{kind} {name}").validated(MODELS[kind], given)
    findings.refuse_if_faulty()
    if resource is None:
        raise ConfigError(f"this is not a {kind}")
    return resource


def _secret(what: str, variable: str | None, file: str | None) -> str | None:
    if variable:
        if variable not in os.environ:
            raise JobError(f"{what} is to come from {variable}, which is not set", fix="set it for every server")
        return os.environ[variable]
    if not file:
        return None
    try:
        with Path(file).open("rb") as opened:
            return opened.read(_MAX_SECRET_BYTES).decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
    except OSError as error:
        cause = f"{what} is to come from {file}, which cannot be read: {error.strerror}"
        raise JobError(cause, fix="put that file on every server") from None
