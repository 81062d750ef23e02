"""Java's SASL settings in librdkafka's words. No message here repeats a value, which may be a secret."""

from __future__ import annotations

import re
from collections.abc import Mapping

from qanat.connectors.options import OptionError
from qanat.model.masking import MASK

JAAS = "sasl.jaas.config"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI", "OAUTHBEARER")
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")

_SETTING = r"""([\w.$-]+)\s*=\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;"']+)"""
_ENTRY = re.compile(rf"\s*([\w.$]+)\s+(?:required|requisite|sufficient|optional)((?:\s+{_SETTING})*)\s*;?\s*", re.I)
_SECRET_NAME = re.compile(
    r"password|passphrase|secret|jaas|(?:keystore|private)\.key$|key\.pem|user\.info|bearer\.config"
)
_HARMLESS_IN_JAAS = re.compile(r"username|principal|keytab|servicename|clientid|scope|use[a-z]+|storekey|debug", re.I)
_CREDENTIALS = {"username": "sasl.username", "password": "sasl.password"}
_MODULES = {
    "PlainLoginModule": _CREDENTIALS,
    "ScramLoginModule": _CREDENTIALS,
    "Krb5LoginModule": {
        "principal": "sasl.kerberos.principal",
        "keyTab": "sasl.kerberos.keytab",
        "serviceName": "sasl.kerberos.service.name",
    },
    "OAuthBearerLoginModule": {
        "clientId": "sasl.oauthbearer.client.id",
        "clientSecret": "sasl.oauthbearer.client.secret",
        "scope": "sasl.oauthbearer.scope",
    },
}


def secrets_in(java: Mapping[str, str]) -> list[str]:
    secrets = [value for name, value in java.items() if _SECRET_NAME.search(name.lower())]
    for name, written in re.findall(_SETTING, java.get(JAAS, "")):
        if not _HARMLESS_IN_JAAS.fullmatch(name) and written not in ("true", "false"):
            secrets += [written.strip("\"'"), _unquoted(written)]
    return secrets


def stand_in(name: str) -> str | None:
    if name == JAAS:
        return f'PlainLoginModule required username="{MASK}" password="{MASK}";'
    return MASK if _SECRET_NAME.search(name.lower()) else None


def login_settings(jaas: str) -> dict[str, str]:
    if not (entry := _ENTRY.fullmatch(jaas)):
        fix = 'write it like: ...ScramLoginModule required username="name" password="secret";'
        raise OptionError(f"{JAAS} is not one login module with its settings", JAAS, fix=fix)
    module = entry[1].rpartition(".")[2]
    if module not in _MODULES:
        cause = f"the login module {module} is Java code, which Qanat cannot run"
        raise OptionError(cause, JAAS, fix=f"use one of {', '.join(_MODULES)}", lacking=f"the login module {module}")
    given = {name: _unquoted(written) for name, written in re.findall(_SETTING, entry[2])}
    if given.get("tokenauth", "").lower() == "true":
        raise OptionError("delegation tokens are not supported", JAAS, lacking="Kafka's delegation tokens")
    settings = {native: given[name] for name, native in _MODULES[module].items() if name in given}
    prefix = "extension_"
    if extensions := [f"{name.removeprefix(prefix)}={given[name]}" for name in given if name.startswith(prefix)]:
        settings["sasl.oauthbearer.extensions"] = ",".join(extensions)
    if module == "Krb5LoginModule" and "keyTab" not in given:
        settings["sasl.kerberos.min.time.before.relogin"] = "0"  # Someone else keeps the ticket cache fresh.
    return settings


def completed(settings: Mapping[str, str]) -> dict[str, str]:
    """With what the chosen mechanism implies. Refuses one that lacks its credentials."""
    protocol = _one_of(settings, "security.protocol", PROTOCOLS, "PLAINTEXT")
    if not protocol.startswith("SASL"):
        return {name: value for name, value in settings.items() if not name.startswith("sasl.")}
    mechanism = _one_of(settings, "sasl.mechanism", MECHANISMS, "GSSAPI")
    result = {**settings, "sasl.mechanism": mechanism}
    if mechanism == "OAUTHBEARER":
        if "sasl.oauthbearer.token.endpoint.url" not in settings:
            raise OptionError("OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url", "sasl.mechanism")
        result["sasl.oauthbearer.method"] = "oidc"
    elif mechanism != "GSSAPI" and not (settings.get("sasl.username") and settings.get("sasl.password")):
        raise OptionError(f"{mechanism} needs a username and a password", "sasl.mechanism", fix=f"set them in {JAAS}")
    return result


def _one_of(settings: Mapping[str, str], name: str, choices: tuple[str, ...], default: str) -> str:
    if (value := settings.get(name, default).upper()) not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}", name)
    return value


def _unquoted(written: str) -> str:
    return re.sub(r"\\(.)", r"\1", written[1:-1]) if written[0] in "\"'" else written
