"""Deals the pieces of files out to readers, and writes each reader's share as JSON. Pure."""

from __future__ import annotations

import base64
import heapq
import json
import math
import posixpath
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from pydantic import TypeAdapter

from qanat.connectors.storage.contract import Entry
from qanat.data.table import Column
from qanat.model.json import Json

_MOST_PIECE_BYTES = 64 << 20
_LEAST_PIECE_BYTES = 1 << 20
_LEAST_PIECES_FOR_A_READER = 4
_OPENING_BYTES = 64 << 10
"""Opening a file takes about as long as reading this much."""

_COLUMNS = TypeAdapter(tuple[Column, ...])


@dataclass(frozen=True, slots=True)
class Piece:
    table_id: str
    file: Entry
    """As it was listed."""
    part: Json = None
    """In the format's own terms. None is the whole file."""


@dataclass(frozen=True)
class Contents:
    """What was found out about the files of a table, which readers must not find out differently."""

    folder: str
    columns: tuple[Column, ...]


def piece_bytes(file_sizes: Sequence[int], readers: int) -> int:
    """A size of which each reader gets a whole number. The odd ends of several files need small pieces to even out."""
    each = sum(file_sizes) / readers
    least_count = _LEAST_PIECES_FOR_A_READER if readers > 1 and len(file_sizes) > 1 else 1
    return max(_LEAST_PIECE_BYTES, math.ceil(each / max(least_count, math.ceil(each / _MOST_PIECE_BYTES))))


def evened(most_bytes: int, file_size: int) -> int:
    """The size that cuts a file into as many pieces, all alike."""
    return math.ceil(file_size / math.ceil(file_size / most_bytes))


def deal(pieces: Sequence[Piece], sizes: Sequence[int], readers: int) -> list[list[Piece]]:
    """The largest goes first, to whoever has least. Each reader's pieces keep their order."""
    hands: list[list[int]] = [[] for _ in range(min(readers, len(pieces)))]
    loads = [(0, reader) for reader in range(len(hands))]
    for index in sorted(range(len(pieces)), key=lambda index: -sizes[index]):
        load, reader = loads[0]
        hands[reader].append(index)
        heapq.heapreplace(loads, (load + sizes[index] + _OPENING_BYTES, reader))
    return [[pieces[index] for index in hand] for hand in sorted(map(sorted, hands))]


def to_json(pieces: Sequence[Piece], contents: Mapping[str, Contents]) -> str:
    """Compressed, since there may be a hundred thousand files, and every task is sent every share."""
    tables = [
        {
            "table": table_id,
            "folder": contents[table_id].folder,
            "columns": _COLUMNS.dump_python(contents[table_id].columns, mode="json", exclude_defaults=True),
            "files": [
                [folder, [_file_json(piece) for piece in in_folder]]
                for folder, in_folder in groupby(own, lambda piece: _folder_below(contents[piece.table_id], piece))
            ],
        }
        for table_id, own in groupby(pieces, lambda piece: piece.table_id)
    ]
    return base64.b64encode(zlib.compress(json.dumps(tables, separators=(",", ":")).encode())).decode()


def from_json(stored: str) -> tuple[dict[str, Contents], Iterator[Piece]]:
    tables = json.loads(zlib.decompress(base64.b64decode(stored)))
    contents = {each["table"]: Contents(each["folder"], _COLUMNS.validate_python(each["columns"])) for each in tables}
    return contents, _pieces_in(tables)


def _pieces_in(tables: Json) -> Iterator[Piece]:
    for table in tables:
        for folder, files in table["files"]:
            for name, size, modified, *part in files:
                yield Piece(table["table"], Entry(table["folder"] + folder + name, size, modified), *part)


def _folder_below(contents: Contents, piece: Piece) -> str:
    return piece.file.path[len(contents.folder) : piece.file.path.rindex("/") + 1]


def _file_json(piece: Piece) -> Json:
    part = [] if piece.part is None else [piece.part]
    return [posixpath.basename(piece.file.path), piece.file.size, piece.file.modified, *part]
