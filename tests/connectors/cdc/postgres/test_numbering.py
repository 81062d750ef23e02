import pytest

from qanat.connectors.cdc.postgres.numbering import numbers_of
from qanat.connectors.cdc.postgres.points import Transaction, holds, view_of

EARLIER = {1: "id", 2: "a", 3: "b"}


@pytest.mark.parametrize(
    ("names", "now", "numbers"),
    [
        ("id a b", {1: "id", 2: "a", 3: "b", 4: "later"}, (1, 2, 3)),
        ("id b a", {1: "id", 2: "b", 3: "a"}, (1, 2, 3)),
        ("id a between", {1: "id", 2: "a", 3: "in the end"}, (1, 2, 3)),
        ("id a b", {1: "id", 2: "a", 3: None, 4: "c"}, (1, 2, 3)),
        ("id a c", {1: "id", 2: "a", 3: None, 4: "c"}, (1, 2, 4)),
        ("id a b fleeting", {1: "id", 2: "a", 3: "b", 4: None}, (1, 2, 3, 4)),
        ("id a b", {1: "id", 2: "a", 3: None, 4: "b"}, None),
        ("id a", {1: "id", 2: "a", 3: "b"}, None),
    ],
)
def test_a_messages_columns_are_numbered_only_if_one_reading_fits_best(names, now, numbers):
    assert numbers_of(names.split(), EARLIER, 3, now) == numbers


def test_a_view_holds_what_had_committed_also_where_transaction_ids_wrap_around():
    view = view_of(f"{2**32 - 5}:{2**32 + 5}:{2**32 - 2},{2**32 + 3}", 1000, is_first_page=False)
    assert [xid for xid in (2**32 - 3, 2**32 - 2, 3, 4, 5) if holds(view, Transaction(999, xid))] == [2**32 - 3, 4]
    assert not holds(view, Transaction(1000, 4))
