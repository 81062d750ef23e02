"""Finds the cluster that the scripts are to talk to."""

from __future__ import annotations

import os
import sys
import time
from dataclasses import replace

from qanat.cli.client import servers_of_environment
from qanat.cli.client.interface import Unreachable
from qanat.cli.client.remote import HttpClient
from qanat.cli.seatunnel.printing import print_notes
from qanat.cli.text import say
from qanat.model.credentials import Bearer, Credentials
from qanat.model.errors import QanatError
from qanat.server.config import engine, hazelcast
from qanat.server.config.files import Files
from qanat.server.config.keys import Keys
from qanat.service.shapes import Server

_PAUSE_SECONDS = 0.25
_CONNECT_SECONDS = 5


def cluster_client(files: Files, cluster_name: str | None) -> HttpClient:
    keys = files.client_keys()
    settings = hazelcast.client_settings(keys)
    print_notes(keys.notes)
    if urls := servers_of_environment():
        setting = "QANAT_SERVER"
    else:
        urls = [member.url(settings.is_tls) for member in settings.members]
        setting = f"cluster-members in {files.client or 'hazelcast-client.yaml'}"
    credentials = (
        Bearer.from_environment()
        or Credentials.from_environment()
        or engine.credentials(engine_keys_if_readable(files))
    )
    client = HttpClient(urls, credentials, _CONNECT_SECONDS, setting)
    found = _first_answer(client, settings.connect_seconds, setting)["cluster_name"]
    if (wanted := cluster_name or settings.cluster_name) not in (None, found):
        raise QanatError(
            f"the cluster that answers is named {found!r}, not {wanted!r}",
            at="--cluster" if cluster_name else keys.at("cluster-name"),
            fix=f"correct the name, or {setting}",
        )
    return client


def engine_keys_if_readable(files: Files) -> Keys:
    """The file holds the server's password, so it is often closed to the users who only submit."""
    is_closed = files.engine and os.path.exists(files.engine) and not os.access(files.engine, os.R_OK)  # noqa: PTH110
    return (replace(files, engine=None) if is_closed else files).engine_keys()


def _first_answer(client: HttpClient, patience_seconds: float, setting: str) -> Server:
    """A cluster that is just starting is waited for, as Hazelcast's client does."""
    began_at, has_warned = time.monotonic(), False
    while True:
        try:
            return client.server()
        except Unreachable as error:
            if (waited := time.monotonic() - began_at) >= patience_seconds:
                fix = f"start one with seatunnel-cluster.sh -d, check {setting}, or run the job here with -m local"
                raise QanatError(f"no cluster answers: {error.cause}", fix=fix) from None
            if waited > _CONNECT_SECONDS and not has_warned:
                say(f"warning: still waiting for the cluster: {error.cause}", sys.stderr)
                has_warned = True
        time.sleep(_PAUSE_SECONDS)
