"""Matches the rows of two sides by their prints. Pure.

Both sides are multisets. A *version* is one row with one key, and each side has it some number of times.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

_VERSIONS = pa.schema(
    {
        "key": pa.binary(16),
        "row": pa.uint64(),
        "keyed": pa.bool_(),
        "source": pa.int64(),
        "target": pa.int64(),
        "source_place": pa.int64(),
        "target_place": pa.int64(),
        "rejected": pa.bool_(),
    }
)
_LOOSE_ROWS = 250_000
_PREFERRED = 1 << 62
"""Above every place."""


@dataclass(frozen=True)
class Match:
    keys: pa.RecordBatch
    """Those that differ. For each: the rows of the `source` and of the `target`; how many are `missing`, `extra` and
    `changed`; the `source_place` and `target_place` of a row with no match; whether such a row was `rejected`;
    whether it is `keyed`; and a checksum of what the target has `held`."""
    versions: pa.RecordBatch

    def only(self, is_kept: pa.Array) -> Match:
        return Match(self.keys.filter(is_kept), self.versions)

    def rows_of(self, is_chosen: pa.Array, *, only_lacking: bool) -> tuple[pa.Array, pa.Array]:
        """The places of the source's rows under these keys, and how often each is wanted."""
        versions = self.versions
        times = pc.subtract(versions["source"], versions["target"]) if only_lacking else versions["source"]
        is_wanted = pc.and_(pc.is_in(versions["key"], self.keys["key"].filter(is_chosen)), pc.greater(times, 0))
        return versions["source_place"].filter(is_wanted), times.filter(is_wanted)


def match(source: Iterable[pa.RecordBatch], target: Iterable[pa.RecordBatch], upserts: bool) -> Match:
    versions = _counted(chain((_as_versions(p, "source") for p in source), (_as_versions(p, "target") for p in target)))
    if upserts:
        versions = _one_for_each_key(versions)
    in_source, in_target = versions["source"], versions["target"]
    is_lacking = pc.greater(in_source, in_target)
    columns = {
        "keyed": (versions["keyed"], "any"),
        "source": (in_source, "sum"),
        "target": (in_target, "sum"),
        "matched": (pc.min_element_wise(in_source, in_target), "sum"),
        "source_place": (pc.if_else(is_lacking, versions["source_place"], None), "max"),
        "target_place": (pc.if_else(pc.greater(in_target, in_source), versions["target_place"], None), "max"),
        "rejected": (pc.and_(is_lacking, versions["rejected"]), "any"),
        "held": (pc.multiply(versions["row"], in_target.cast(pa.uint64())), "sum"),
    }
    table = pa.table({"key": versions["key"]} | {name: values for name, (values, _) in columns.items()})
    keys = _grouped(table, {name: how for name, (_, how) in columns.items()})
    lacking, surplus = (pc.subtract(keys[side], keys["matched"]) for side in ("source", "target"))
    changed = pc.min_element_wise(lacking, surplus)
    keys = keys.append_column("changed", changed)
    keys = keys.append_column("missing", pc.subtract(lacking, changed))
    keys = keys.append_column("extra", pc.subtract(surplus, changed))
    return Match(keys.filter(pc.greater(pc.add(lacking, surplus), 0)), versions)


def confirmed(earlier: Match, later: Match) -> tuple[Match, int]:
    """The keys that differed both times while the target stood still, and the count of those where it did not."""
    held_before = earlier.keys["held"].take(pc.index_in(later.keys["key"], earlier.keys["key"]))
    stood_still = pc.equal(held_before, later.keys["held"])
    return later.only(stood_still), stood_still.false_count


def _as_versions(prints: pa.RecordBatch, side: str) -> pa.RecordBatch:
    count, other = len(prints), "target" if side == "source" else "source"
    columns = {name: prints[name] for name in ("key", "row", "keyed", "rejected")}
    columns |= {side: pa.repeat(1, count), f"{side}_place": prints["place"]}
    columns |= {other: pa.repeat(0, count), f"{other}_place": pa.nulls(count, pa.int64())}
    return pa.record_batch(columns, _VERSIONS)


def _counted(parts: Iterable[pa.RecordBatch]) -> pa.RecordBatch:
    """As they come, since a table with no key may hold one row any number of times."""

    def added_up() -> pa.RecordBatch:
        hows = {"source": "sum", "target": "sum", "source_place": "max", "target_place": "max", "rejected": "any"}
        return _grouped(pa.Table.from_batches(held, _VERSIONS), hows)

    held: list[pa.RecordBatch] = []
    loose_rows = 0
    for part in parts:
        held.append(part)
        if (loose_rows := loose_rows + len(part)) > _LOOSE_ROWS:
            held, loose_rows = [added_up()], 0
    return added_up()


def _one_for_each_key(versions: pa.RecordBatch) -> pa.RecordBatch:
    """Readers race, so any of the source's rows with a key may be the one that stays. Failing that, the last should."""
    rank = pc.add(versions["source_place"], pc.if_else(pc.greater(versions["target"], 0), _PREFERRED, 0))
    best = _grouped(pa.table({"key": versions["key"], "rank": rank}), {"rank": "max"})
    is_best = pc.fill_null(pc.equal(rank, best["rank"].take(pc.index_in(versions["key"], best["key"]))), False)
    in_source = pc.if_else(versions["keyed"], is_best.cast(pa.int64()), versions["source"])
    return versions.set_column(versions.schema.get_field_index("source"), "source", in_source)


def _grouped(table: pa.Table, hows: dict[str, str]) -> pa.RecordBatch:
    """By the columns that are not aggregated. All keep their names and their order."""
    by = [name for name in table.column_names if name not in hows]
    groups = table.group_by(by, use_threads=False).aggregate(list(hows.items()))
    return pa.record_batch(
        {name: groups[f"{name}_{hows[name]}" if name in hows else name].combine_chunks() for name in table.column_names}
    )
