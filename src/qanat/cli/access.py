"""`qanat token` and `qanat audit`."""

from __future__ import annotations

import sys
from contextlib import closing

from qanat.cli import reports
from qanat.cli.client import client_of_environment
from qanat.cli.text import columns, say
from qanat.model.access import Access
from qanat.model.environment import ALLOWED_PATHS
from qanat.model.errors import ConfigError
from qanat.model.quantities import counted
from qanat.service.access.shapes import MOST_DEEDS, AuditEntry


def create_token(name: str, role: Access, expires: str | None, as_json: bool) -> None:
    """Only the token goes to standard output, so that a script can take it."""
    seconds = None if expires is None else _lifetime(expires)
    with closing(client_of_environment()) as client:
        made = client.administration.create_token(name, role, seconds)
    say(reports.json_text(made) if as_json else made["token"])
    until = f" until {reports.local(made['expires_at'])}" if made["expires_at"] else ""
    say(
        f"The token {name} has the {role} role{until}. It is not stored, and cannot be shown again.\n"
        "Use it as QANAT_TOKEN, on the login page, as a bearer token, or as the password of basic authentication.",
        sys.stderr,
    )
    if role is Access.SUBMIT:
        say(
            f"Unless {ALLOWED_PATHS} confines every node, its jobs can use any of their files, the store included.",
            sys.stderr,
        )


def _lifetime(text: str) -> float:
    from qanat.workflows.times import seconds_of

    if text.strip()[-1:].isalpha() and (seconds := seconds_of(text, "s")):
        return seconds
    raise ConfigError("this needs a length and its unit", at="--expires", fix="write one such as 12h or 90d")


def list_tokens(as_json: bool) -> None:
    with closing(client_of_environment()) as client:
        tokens = client.administration.tokens()
    rows = [
        (
            each["name"],
            each["role"],
            each["state"],
            reports.local(each["created_at"]),
            reports.local(end) if (end := each["revoked_at"] or each["expires_at"]) else "-",
        )
        for each in tokens
    ]
    if as_json:
        say(reports.json_text(tokens))
    else:
        say(columns([("NAME", "ROLE", "STATE", "CREATED", "UNTIL"), *rows]) if rows else "There are no tokens.")


def revoke_token(name: str) -> None:
    with closing(client_of_environment()) as client:
        say(f"The token {client.administration.revoke_token(name)['name']} is revoked.")


def forget_tokens() -> None:
    from qanat.cli.client.direct import StoreClient

    with closing(client_of_environment()) as client:
        if not isinstance(client, StoreClient):
            fix = "unset it, and run this with the servers' QANAT_HOME or QANAT_STORE"
            raise ConfigError("no server does this, since it lets everyone in", at="QANAT_SERVER", fix=fix)
        say(f"Deleted {counted(client.forget_tokens(), 'token')}.")


def list_deeds(limit: int, who: str | None, as_json: bool) -> None:
    entries: list[AuditEntry] = []
    with closing(client_of_environment()) as client:
        while (count := min(limit - len(entries), MOST_DEEDS)) and (
            page := client.administration.audit(count, entries[-1]["number"] if entries else None, who)
        ):
            entries += page
    rows = [
        (reports.local(e["at"]), e["who"], e["origin"], e["outcome"], e["action"], e["subject"].replace("\n", "\\n"))
        for e in entries
    ]
    if as_json:
        say(reports.json_text(entries))
    else:
        heading = ("TIME", "WHO", "FROM", "OUTCOME", "ACTION", "SUBJECT")
        say(columns([heading, *rows]) if rows else "Nothing is on record.")
