"""How a command reaches jobs: straight through the store, or through a server. Both give the same JSON."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from qanat.cli.client.interface import Client
from qanat.model.credentials import Bearer, Credentials

if TYPE_CHECKING:
    from qanat.service.workflows.interface import Workflows


def servers_of_environment() -> list[str]:
    return urls.split(",") if (urls := os.environ.get("QANAT_SERVER", "").strip()) else []


def client_of_environment() -> Client:
    if servers := servers_of_environment():
        from qanat.cli.client.remote import HttpClient

        return HttpClient(servers, Bearer.from_environment() or Credentials.from_environment())

    from qanat.cli.client.direct import StoreClient
    from qanat.model.home import Home

    return StoreClient(Home.from_environment())


@contextmanager
def workflows_of_environment() -> Iterator[Workflows]:
    with closing(client_of_environment()) as client:
        yield client.workflows
