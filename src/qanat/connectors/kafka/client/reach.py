"""The client properties that reach into the worker: those that name its files, and those that would run code."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

_RUN_CODE = ("plugin.library.paths", "sasl.kerberos.kinit.cmd", "ssl.engine.location", "ssl.engine.id", "ssl.providers")
_IN_A_COMMAND = {
    "sasl.kerberos.principal": re.compile(r"\w[\w./@+-]*"),
    "sasl.kerberos.keytab": re.compile(r"[\w./@+:=~ -]+"),
}
"""librdkafka pastes these into a line for the shell."""
_TOKEN_URL = "sasl.oauthbearer.token.endpoint.url"


def why_unsafe(name: str, value: str) -> str | None:
    """Of one of librdkafka's properties. Running code is a higher privilege than submitting a job."""
    if name in _RUN_CODE:
        return f"{name} would run code on the worker"
    if name in _IN_A_COMMAND and not _IN_A_COMMAND[name].fullmatch(value):
        return f"{name} holds a character that the shell which runs kinit could act on"
    if name == _TOKEN_URL and value.strip().lower().startswith("file:"):
        return f"{name} must be the URL of a server"
    return None


def files_in(properties: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each property that names a file or folder, with its path."""
    for name, value in properties.items():
        if name == "sasl.kerberos.keytab":
            yield name, re.sub(r"^\w+:", "", value)  # Kerberos takes FILE: and the like before it.
        elif (
            name.endswith((".location", ".file")) and value and not (name.endswith("ca.location") and value == "probe")
        ):
            yield name, value
