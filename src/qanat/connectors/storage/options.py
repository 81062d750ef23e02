"""What the options of every storage share, and those of the local disk."""

from __future__ import annotations

import operator
import os
from functools import reduce
from typing import Any

from qanat.connectors.local_paths import blaming_option
from qanat.connectors.options import OptionError
from qanat.connectors.storage.contract import Storage, StorageOptions
from qanat.model.confinement import Confinement


class Connection(StorageOptions):
    """Comes first among a connector's bases, and adds to what the others declare."""

    @classmethod
    def __pydantic_init_subclass__(cls, **arguments: Any) -> None:
        for name in ("old_names", "without_effect", "unsupported", "adjustable"):
            declared = [vars(base)[name] for base in reversed(cls.__mro__) if name in vars(base)]
            setattr(cls, name, reduce(operator.or_, declared))

    @classmethod
    def shared_with_tables(cls, block: Any) -> Any:
        """SeaTunnel repeats the connection in each of `tables_configs`. Here it may also stand once around them."""
        tables = block.get("tables_configs") if isinstance(block, dict) else None
        if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
            return block
        names = [field.alias or name for name, field in cls.model_fields.items()]
        first, *others = ({name: each[name] for name in names if name in each} for each in map(block.__or__, tables))
        for number, other in enumerate(others, 1):
            if differing := [name for name in other if other[name] != first.setdefault(name, other[name])]:
                cause = f"the tables of one source share a connection, and this one has another {differing[0]}"
                raise OptionError(cause, "tables_configs", number, differing[0], fix="give it a source of its own")
        return block | first | {"tables_configs": [table | first for table in tables]}


class LocalConnection(Connection):
    def storage(self) -> Storage:
        from qanat.connectors.storage.local import LocalStorage

        return LocalStorage()

    @staticmethod
    def require_allowed(confinement: Confinement, path: str | None, *option: str | int) -> None:
        """As far as it is known before placeholders are filled. `LocalStorage` checks each path that it is given."""
        if path is None:
            return
        start, placeholder, _ = (whole := local_path(path)).partition("${")
        with blaming_option(*option):
            if placeholder:
                confinement.require_start(os.path.dirname(start))  # noqa: PTH120 - `Path` drops a last slash.
            else:
                confinement.require_path(whole)


def local_path(path: str) -> str:
    plain = "/" + path.removeprefix("file:").lstrip("/") if path.startswith("file:/") else path
    # `Path.resolve` would take names such as day=1 out of a linked path.
    return "/" + os.path.abspath(plain).lstrip("/")  # noqa: PTH100
