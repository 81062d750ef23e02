import os
import signal
from contextlib import closing
from itertools import islice

import pytest

from qanat.connectors.cdc.postgres import wire
from qanat.connectors.contract import Idle, Pace
from qanat.model.errors import TransientError
from tests.connectors.cdc.rig import create, source_options
from tests.support import direct


def test_an_idle_server_is_told_from_one_that_has_fallen_silent(postgres, monkeypatch):
    monkeypatch.setattr(wire, "SILENCE_SECONDS", 1)
    create(postgres, "t", "id int PRIMARY KEY")
    source = direct.source_of(source_options(postgres, "t", startup__mode="latest"))
    tables = source.describe(direct.fence())
    [share] = source.divide(tables, Pace(1), direct.fence())
    with closing(source.open(tables, share.work, None, direct.fence())) as reader:
        events = iter(reader)
        idles = list(islice((event for event in events if isinstance(event, Idle)), 10))  # For two seconds.
        assert idles[-1].lag.as_of > idles[0].lag.as_of

        sender = postgres.value("SELECT active_pid FROM pg_replication_slots WHERE database = current_database()")
        os.kill(sender, signal.SIGSTOP)
        try:
            with pytest.raises(TransientError, match="no heartbeat has come"):
                list(events)
        finally:
            os.kill(sender, signal.SIGCONT)
