"""The two kinds of place that a copy reads and writes, and how a job's block reaches each."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias, cast

from qanat.connectors.jdbc.address import Address, Product
from qanat.connectors.jdbc.connection_options import ConnectionOptions
from qanat.connectors.registry import options_model
from qanat.connectors.storage.contract import Storage, StorageOptions
from qanat.jobfile.writing import Secret
from qanat.model.json import Json
from qanat.service.copying.endings import Ending, ending_of


@dataclass(frozen=True)
class Database:
    connection: dict[str, Json]
    """The options `url`, `user` and `password`."""
    name: str | None = None
    """Of the named connection that gives all those."""

    @property
    def options(self) -> dict[str, Json]:
        """As a job writes them."""
        return {"connection": self.name} if self.name else self.connection

    @cached_property
    def address(self) -> Address:
        return ConnectionOptions.model_validate(_revealed(self.connection)).address()

    def __str__(self) -> str:
        """Without credentials, and the same however the URL is spelled. Cursors are kept under it."""
        address = self.address
        if address.product.is_file:
            return str(address.database)
        scheme = "postgresql" if address.product is Product.POSTGRES else "mysql"
        schema = f"?currentSchema={self.chosen_schema}" if self.chosen_schema else ""
        return f"{scheme}://{address.server.lower()}/{address.database}{schema}"

    @property
    def chosen_schema(self) -> str | None:
        return next((text for name, text in self.address.parameters.items() if name.lower() == "currentschema"), None)


@dataclass(frozen=True)
class Files:
    plugin: str
    connection: dict[str, Json]
    site: str
    """What stands before the path in its URL, without credentials."""
    path: str
    """Absolute."""
    is_folder: bool = False
    """Whatever its name ends in."""

    @property
    def ending(self) -> Ending | None:
        """Set if it names one file."""
        return None if self.is_folder else ending_of(posixpath.basename(self.path))

    def storage(self) -> Storage:
        options = options_model("sink", self.plugin).model_validate(_revealed(self.connection) | {"path": self.path})
        return cast(StorageOptions, options).storage()

    def __str__(self) -> str:
        return self.site + self.path


Place: TypeAlias = Database | Files


def is_postgres(place: Place) -> bool:
    return isinstance(place, Database) and place.address.product is Product.POSTGRES


def is_duckdb(place: Place) -> bool:
    return isinstance(place, Database) and place.address.product is Product.DUCKDB


def _revealed(connection: dict[str, Json]) -> dict[str, Json]:
    return {name: each.value if isinstance(each, Secret) else each for name, each in connection.items()}
