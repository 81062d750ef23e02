"""Left to itself, botocore asks the cloud's metadata services whenever it finds no other credentials."""

from __future__ import annotations

from collections.abc import Callable, Set
from typing import Any

from qanat.connectors.storage.s3_options import METADATA_SOURCES


def ask_only(metadata_sources: Set[str], session: Any, create_resolver: Callable[..., Any], region: str | None) -> None:
    """The session and the function are both botocore's, or both aiobotocore's."""
    session.set_config_variable("defaults_mode", "legacy")  # With "auto", it would ask them for a region too.
    chain = create_resolver(session, region_name=region)
    for_roles = chain.get_provider("assume-role")._credential_sourcer._providers  # A profile's `credential_source`.
    for source in METADATA_SOURCES - metadata_sources:
        for_roles.remove(chain.get_provider(source))
        chain.remove(source)
    session.register_component("credential_provider", chain)
