"""What the file source and sink ask of a format. A format knows nothing of folders, archives or checkpoints."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

from qanat.data.table import Column, Table
from qanat.model.json import Json

if TYPE_CHECKING:
    import pyarrow as pa

    from qanat.connectors.formats.options import Reading
    from qanat.data.batch import Batch


@dataclass(frozen=True)
class InputFile:
    name: str
    """For messages: its path, or `archive.zip!member`."""
    open: Callable[[], BinaryIO]
    """Its bytes from the start, already decompressed. It may be called again, and the caller closes the stream."""
    size: int | None
    """None if it is being decompressed. Then it cannot seek, and is never split."""


@dataclass(frozen=True)
class BadRecord:
    origin: str
    """Where it starts."""
    reason: str
    text: str
    """As the file has it."""


class FormatReader(ABC):
    """Bad content is a `JobError` whose place is `name:line` (or sheet and cell), with the column and the value.

    One that `sets_rows_aside` gives a `BadRecord` instead, wherever it can tell where the next record starts.
    """

    needs_seeking = False
    """Compressed content is then unpacked into a temporary file first."""

    def __init__(self, options: Reading, sets_rows_aside: bool) -> None:
        self._options = options
        self._sets_rows_aside = sets_rows_aside

    @abstractmethod
    def describe(self, files: Iterable[InputFile]) -> tuple[Column, ...]:
        """All columns, from `schema` or else from the files, which are opened only as far as they are iterated.

        There may be no file. A format that then cannot tell gives no columns.
        """

    def split(self, file: InputFile, piece_bytes: int) -> Sequence[Json]:
        """Pieces that hold every row once, in order. Asked only of a file that is larger than `piece_bytes`."""
        return [None]

    @abstractmethod
    def read(
        self, file: InputFile, piece: Json, columns: Sequence[Column], wanted: Sequence[Column]
    ) -> Iterator[pa.RecordBatch | BadRecord]:
        """The `wanted` of the described `columns`, in that order, in batches of about `BATCH_BYTES`.

        The piece None is the whole file. The same bytes always give the same rows, and bad records, in the same order.
        """


class Encoder(ABC):
    """Writes one file to a stream, which it never closes, and in which it need not be able to seek."""

    @abstractmethod
    def write(self, batches: Sequence[Batch]) -> None:
        """A value that the format cannot hold exactly is a `JobError` that names its column."""

    def try_out(self, batch: Batch) -> None:
        """Raise what `write` would, as cheaply as can be. The encoder is then abandoned."""
        self.write([batch])

    @abstractmethod
    def finish(self) -> None:
        """Complete the file, even if it has no rows."""

    def abandon(self) -> None:  # noqa: B027
        """Let go of what is held, raising nothing."""


class FormatWriter(ABC):
    bytes_at_once = 0
    """Batches are collected up to this size for each `write`, as far as memory allows: a row group."""
    most_rows: int | None = None
    """That one file can hold."""

    def check(self, table: Table) -> None:  # noqa: B027
        """Raise `JobError` if the format cannot hold this table's names or types."""

    @abstractmethod
    def open(self, table: Table, stream: BinaryIO) -> Encoder: ...
