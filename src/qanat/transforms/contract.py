"""What the engine asks of a transform.

A transform is an options model that is bound to one table at a time. Which tables it is bound to
(`table_match_regex`, `table_transform`) is the engine's business. It keeps no state between batches,
so a task can go on from any checkpoint.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from qanat.connectors.options import Options
from qanat.data.table import Table

if TYPE_CHECKING:
    from qanat.data.batch import Batch


@dataclass(frozen=True)
class Step:
    """A transform, bound to one table."""

    tables: tuple[Table, ...]
    """Usually one. None drops the table. Tables that come out under one id are merged, and must have like columns."""
    apply: Callable[[Batch], Iterable[Batch]]
    """Is never given an empty batch. Rows keep their order, and batches stay bounded in bytes."""
    keeps_history: bool = False
    """Its output outlives the source's deletes, so a truncation or a new snapshot must not empty it."""


class TransformOptions(Options):
    runs_users_code: ClassVar[bool] = False
    """Then only an attempt binds it, never a check, and the servers' queue takes it only with leave."""
    keeps_tables_apart: ClassVar[bool] = False
    """Then two tables that come out under one id are an error, and are not merged."""

    def why_incomparable(self, gets_changes: bool) -> str | None:
        """None if it makes of a source's present rows what it has made of them, or of their changes, before."""
        return None

    @abstractmethod
    def bind(self, table: Table) -> Step:
        """Raises `JobError` if the table does not suit it. Every attempt binds anew, and must get the same tables.

        Import Arrow here and not above, so that planning a job does not load it.
        """
