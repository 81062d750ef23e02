"""What a program's URLs and names are looked up in. Nobody is asked for a password."""

from __future__ import annotations

import os
from collections.abc import Sequence

from qanat.api.arguments import opened_client
from qanat.cli.resolving import supplies_here
from qanat.service.copying.naming import Surroundings, connections_in
from qanat.workflows.resources import Connection


def surroundings() -> Surroundings:
    return Surroundings(os.environ, _connections, supplies=supplies_here)


def names_of(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _connections() -> dict[str, Connection]:
    with opened_client() as client:
        return connections_in(client.workflows)
