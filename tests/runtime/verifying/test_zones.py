"""MySQL's TIMESTAMP columns, on a server whose time zone has no name."""

import pytest

from tests.connectors.jdbc.mysql.test_zones import ServerInBerlin
from tests.runtime.sync.jobs import into
from tests.runtime.verifying.helpers import counts, table_of
from tests.support import direct
from tests.support.databases import create_database

AROUND_A_REPEATED_HOUR = [f"2024-10-27 0{hour}:30:00.5" for hour in range(4)]
INSTANTS = "SELECT UNIX_TIMESTAMP(id), UNIX_TIMESTAMP(at) FROM t ORDER BY 1"


@pytest.fixture(scope="module")
def server():
    with ServerInBerlin() as server:
        yield server


@pytest.mark.parametrize("zone", ["SYSTEM", "+05:30"])
@pytest.mark.parametrize("type_", ["timestamptz", "timestamp"])
def test_an_hour_is_a_difference_and_a_zone_is_none(server, postgres, verify, zone, type_):
    target = create_database(server)
    target.execute("SET GLOBAL time_zone = %s", [zone])
    target.execute("CREATE TABLE t (id timestamp(3) PRIMARY KEY, at timestamp(3) NULL)")
    postgres.execute(f"CREATE TABLE t (id {type_} PRIMARY KEY, at {type_})")
    postgres.insert("t", [(f"{time}+00", f"{time}+00") for time in AROUND_A_REPEATED_HOUR])
    direct.copy(postgres, target, "t")
    copied = target.rows(INSTANTS)
    assert verify(table_of(postgres), into(target)).is_equal

    target.execute(
        "SET time_zone = '+00:00'; DELETE FROM t ORDER BY id DESC LIMIT 1; UPDATE t SET at = at - INTERVAL 1 HOUR; "
        "INSERT INTO t VALUES ('2024-10-27 01:45', NULL)"
    )
    verdict = verify(table_of(postgres), into(target), repairs=True, deletes_extra=True)

    assert counts(verdict.repair.before) == {"missing": 1, "extra": 1, "changed": 3}
    assert (verdict.is_equal, target.rows(INSTANTS)) == (True, copied)
