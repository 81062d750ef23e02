"""Cuts a search reply into its documents, each as the very text that was indexed."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.json.decoding import SKIMMING
from qanat.model.json import Json

_HITS = re.compile(rb'"hits"\s*:\s*\[')
_SOURCE = re.compile(r'"_source"\s*:\s*')
_BETWEEN = re.compile(r"[\s,]*")
_ID = r'"_id"\s*:\s*(?P<id>"(?:[^"\\]|\\.)*")'
_SORT = r"^\s*,?\s*\"sort\"\s*:\s*\[\s*(?P<number>\d+)"


@dataclass(frozen=True)
class Hits:
    sources: pa.Array
    """Binary."""
    heads: pa.Array
    """What the reply says just before each."""
    tails: pa.Array
    """And just after it."""

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, part: slice) -> Hits:
        return Hits(self.sources[part], self.heads[part], self.tails[part])

    def ids(self) -> pa.Array:
        quoted = pc.struct_field(pc.extract_regex(self.heads, _ID), "id").to_pylist()
        return pa.array(json.loads(b"[" + b",".join(quoted) + b"]"), pa.string())

    @property
    def last_sequence_number(self) -> int:
        return int(pc.extract_regex(self.tails[-1], _SORT)["number"].as_py())


def header_of(reply: bytes) -> Json:
    """All that comes before the hits. Raises `ValueError`."""
    found = _HITS.search(reply)
    return json.loads(reply[: found.end()] + b"]}}" if found else reply)


def hits_of(reply: bytes, expected: int) -> Hits:
    """Each hit has the key `_source`. So if no more are found than there should be hits, none is inside a document."""
    pieces = pc.split_pattern(pa.array([reply], pa.binary()), '"_source":').flatten()
    if len(pieces) == expected + 1:
        halves = pc.split_pattern(pieces[1:], ',"sort":[', max_splits=1, reverse=True)
        if len(halves.flatten()) == 2 * expected and _are_alone(tails := pc.list_element(halves, 1)):
            tails = pc.binary_join_element_wise(b'"sort":[', tails, b"")
            return Hits(pc.list_element(halves, 0), pa.concat_arrays([pieces[:1], tails[:-1]]), tails)
    return _walk(reply)


def _are_alone(tails: pa.Array) -> bool:
    """Whether each hit ends with its sort value, and the last of them ends the reply."""
    ends = pc.match_substring_regex(tails, r'^\d+\]\}(?:,\{"_index":|\]\}\}$)')
    return not ends.false_count


def _walk(reply: bytes) -> Hits:
    start = _HITS.search(reply)
    # Latin-1 keeps each byte in its place, and JSON's own signs are the same in it.
    text, place, found = reply.decode("latin-1"), start.end() if start else 0, []
    while start and text[place := _after(_BETWEEN, text, place)] == "{":
        end = SKIMMING.raw_decode(text, place)[1]
        first = _after(_SOURCE, text, place)
        last = SKIMMING.raw_decode(text, first)[1]
        found.append((reply[first:last], reply[place:first], reply[last:end]))
        place = end
    return Hits(*(pa.array([hit[part] for hit in found], pa.binary()) for part in range(3)))


def _after(pattern: re.Pattern[str], text: str, place: int) -> int:
    if not (found := pattern.search(text, place)):
        raise ValueError("a hit has no _source")
    return found.end()
