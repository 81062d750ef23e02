"""How far a share has come, read from its stored work and position alone. It loads no connector."""

from __future__ import annotations

import base64
import json
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from qanat.connectors.contract import Share
from qanat.model.json import Json


@dataclass(frozen=True)
class Itinerary:
    """What a share reads, in order."""

    unit: str
    legs: tuple[tuple[str, int], ...]
    """Each a table's id, and how many units of it."""

    def done_at(self, position: Json) -> Counter[str]:
        left, done = self._units_before(position), Counter[str]()
        for table_id, units in self.legs:
            done[table_id] += min(units, left)
            left = max(left - units, 0)
        return done

    def _units_before(self, position: Json) -> int:
        match position:
            case int(splits) | {"done": int(splits)}:
                return splits
            case [int(piece), int(rows), *_]:
                return rows if self.unit == "row" else piece
        return 0


def itinerary_of(share: Share, table_ids: Sequence[str]) -> Itinerary | None:
    """None for a log, a queue, and any source whose shares are not known here."""
    match share.work:
        case {"queries": _, "splits": list(splits)}:
            return _of_splits([table_ids[number] for number, *_ in splits])
        case {"snapshot": {"splits": list(splits)}}:
            return _of_splits([table_id for table_id, _ in splits])
        case {"tables": str(packed)}:
            tables = json.loads(zlib.decompress(base64.b64decode(packed)))
            legs = ((each["table"], sum(len(pieces) for _, pieces in each["files"])) for each in tables)
            return Itinerary("split", tuple(legs))
        case {"seed": _, "batch_rows": [_]} if share.estimated_rows:  # Of made-up rows, it is exact.
            return Itinerary("row", ((table_ids[0], share.estimated_rows),))
    return None


def copies_under_way(position: Json) -> dict[str, tuple[int, int]]:
    """By table, the splits done and in all of a snapshot that a log's reader takes itself, such as a second one."""
    found = {}
    match position:
        case {"point": _, "tables": dict(tables)}:
            for table_id, tracked in tables.items():
                if unread := tracked.get("copy", {}).get("unread"):
                    total = len(tracked["copy"]["cut"].get("bounds", ())) + 1
                    found[table_id] = total - len(unread), total
    return found


def _of_splits(table_ids: Sequence[str]) -> Itinerary:
    return Itinerary("split", tuple((table_id, len(list(its))) for table_id, its in groupby(table_ids)))
