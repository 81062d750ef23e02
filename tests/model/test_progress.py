import pytest

from qanat.model.errors import JobError
from qanat.model.progress import Checkpoint, Count, add_counts


def test_the_stored_form_of_a_checkpoint_stays_readable():
    stored = {"format": 1, "sequence": 3, "position": [0, 9], "counts": {"Sink[0]": {"t": [9, 72]}}}
    checkpoint = Checkpoint(3, [0, 9], {"Sink[0]": {"t": Count(9, 72)}})

    assert Checkpoint.from_json(stored) == checkpoint
    assert checkpoint.to_json() == stored | {"receipts": {}, "failures": {}}


def test_a_checkpoint_from_a_later_release_is_refused():
    with pytest.raises(JobError, match="has format 2"):
        Checkpoint.from_json({"format": 2})


def test_counts_add_by_plugin_and_table():
    parts = [{"a": {"t": Count(1, 2)}}, {"a": {"t": Count(3, 4), "u": Count(5, 6)}}]

    assert add_counts(parts) == {"a": {"t": Count(4, 6), "u": Count(5, 6)}}
