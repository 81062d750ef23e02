from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.position import Copy, Cut, LogPosition, Tracked, to_json
from qanat.connectors.headway import copies_under_way
from qanat.data.table import DEFAULT_PATH, Table


def test_a_second_snapshot_is_counted_from_what_the_logs_reader_stores():
    def tracked(copy):
        return Tracked(Definition(Table(DEFAULT_PATH, ()), ()), None, copy=copy)

    tables = {
        "split": tracked(Copy(Cut((1,), (("10",), ("20",))), unread=(1, 2))),
        "whole": tracked(Copy(Cut(), unread=(0,))),
        "read": tracked(Copy(Cut())),
        "followed": tracked(None),
    }

    assert copies_under_way(to_json(LogPosition("0/1", tables=tables))) == {"split": (1, 3), "whole": (0, 1)}
    assert copies_under_way(to_json(LogPosition("0/1"))) == copies_under_way(None) == {}
