"""What jobs and workflows refer to by name: connections, secrets, environments, pools, alert channels and projects."""

from __future__ import annotations

import re
from typing import Annotated, Self

from pydantic import ConfigDict, Field, SecretStr, model_validator

from qanat.connectors.jdbc.address import jdbc_url, secrets_in
from qanat.connectors.jdbc.connection_options import ConnectionOptions
from qanat.connectors.options import OptionError
from qanat.model.alerts import Occasion
from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.model.masking import MASK, secret_variables, sounds_secret
from qanat.model.references import MAX_SECRET_BYTES, Reference, Supplies, reference_in
from qanat.model.workflows import ResourceKind
from qanat.workflows.fields import Model, Name, ParameterName, Text, WrittenValue
from qanat.workflows.findings import Findings, Place

_ASSIGNMENT = re.compile(r"""(?<![^\s;])(\w+)=(?:'([^']*)'|"([^"]*)"|([^\s;]*))""")


class Resource(Model):
    model_config = ConfigDict(extra="forbid")

    def to_json(self) -> Json:
        return self.model_dump(mode="json")

    def shown(self) -> Json:
        return self.to_json()

    @property
    def reference(self) -> Reference | None:
        return None


class Secret(Resource):
    value: Text = Field(repr=False)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 < len(self.value) <= MAX_SECRET_BYTES:
            raise OptionError(f"a secret has 1 to {MAX_SECRET_BYTES:,} characters", "value", fix="check what was given")
        return self

    def shown(self) -> Json:
        return {}


class Connection(Resource):
    url: Text
    user: Name | None = None
    password_env: Name | None = None
    password_file: Name | None = None
    password_secret: Name | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(secrets_in(self.url)):
            fix = "take it out, and name the secret, or the workers' environment variable or file, that holds it"
            raise OptionError("the URL holds a password, which would be stored", "url", fix=fix)
        if sum(map(bool, (self.password_env, self.password_file, self.password_secret))) > 1:
            raise OptionError("a password comes from a variable, from a file or from a secret", fix="give only one")
        self.options(None).address()
        return self

    def options(self, password: str | None) -> ConnectionOptions:
        secret = None if password is None else SecretStr(password)
        return ConnectionOptions.model_construct(url=jdbc_url(self.url), user=self.user, password=secret)

    @property
    def reference(self) -> Reference | None:
        return reference_in(vars(self), "password")

    def password(self, supplies: Supplies) -> str | None:
        """Read where the step runs."""
        return supplies.read(self.reference, "the password") if self.reference else None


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
    url_secret: Name | None = None
    on: tuple[Occasion, ...] = ()
    match: Name = "*"
    waiting_seconds: float = Field(1800, gt=0, le=10**9)
    lag_seconds: float = Field(300, gt=0, le=10**9)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.url, self.url_env, self.url_file, self.url_secret))) != 1:
            fix = "give it, or the variable, the file or the secret that holds it"
            raise OptionError("a channel has exactly one URL", fix=fix)
        return self

    @property
    def reference(self) -> Reference | None:
        return reference_in(vars(self), "url")

    def target(self, supplies: Supplies) -> str:
        """Read where the alert is sent."""
        return (supplies.read(self.reference, "the URL") if self.reference else self.url or "").strip()

    def shown(self) -> Json:
        """Most services carry their token in the URL, some of them in place of the host."""
        return self.to_json() | {"url": self.url and f"{self.url.partition('://')[0][:20]}://{MASK}"}


MODELS: dict[ResourceKind, type[Resource]] = {
    ResourceKind.CONNECTION: Connection,
    ResourceKind.ENVIRONMENT: Environment,
    ResourceKind.POOL: Pool,
    ResourceKind.CHANNEL: Channel,
    ResourceKind.PROJECT: Project,
    ResourceKind.SECRET: Secret,
}


def resource_of(kind: ResourceKind, name: str, given: Json) -> Resource:
    findings = Findings()
    resource = Place(findings, lambda _: f"{kind} {name}").validated(MODELS[kind], given)
    findings.refuse_if_faulty()
    if resource is None:
        raise ConfigError(f"this is not a {kind}")
    if resource.reference and Supplies().is_own(resource.reference):
        cause = f"{resource.reference} is Qanat's own, and is never given out"
        raise ConfigError(cause, at=f"{kind} {name}", fix="name another variable or file")
    return resource
