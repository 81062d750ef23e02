"""A share's progress, from its stored work and position."""

from qanat.connectors.cdc.position import SnapshotPosition, SnapshotWork, to_json
from qanat.connectors.contract import Share
from qanat.connectors.headway import itinerary_of


def test_only_the_splits_before_a_position_are_done():
    share = Share({"queries": {}, "splits": [[1, "id < 5"], [1, "id >= 5"], [0, None], [1, "id IS NULL"]]})

    itinerary = itinerary_of(share, ["a", "b"])

    assert [+itinerary.done_at(each) for each in (None, 1, 3, 4)] == [{}, {"b": 1}, {"a": 1, "b": 2}, {"a": 1, "b": 3}]


def test_a_snapshot_has_splits_and_the_log_after_it_has_no_end():
    snapshot = Share({"snapshot": to_json(SnapshotWork({}, {}, (("a", 0), ("a", 1), ("b", 0))))})

    assert +itinerary_of(snapshot, ["a", "b"]).done_at(to_json(SnapshotPosition(2))) == {"a": 2}
    assert itinerary_of(Share({"log": {}}, follows=True), ["a", "b"]) is None
