"""The tables that a stream captures, and the writer that keeps changing them."""

import random
import threading
import time
from collections import Counter
from contextlib import closing
from typing import Any

from tests.connectors.cdc.rig import create
from tests.soak.mixed.outages import patiently
from tests.support.databases import Database

TABLES = {
    "accounts": "id int PRIMARY KEY, balance bigint, note varchar(40)",
    "entries": "number int, written_ms bigint",
}
"""A later change can hide that an account's was lost or repeated. So each transaction adds an entry, with no key."""
_KEYS = 4000


class Writer:
    """It remembers no row, so a commit that a crash leaves in doubt does no harm."""

    def __init__(self, source: Database, chance: random.Random) -> None:
        self.changes: Counter[str] = Counter()
        self._source = source
        self._chance = chance
        self._transactions = 0
        for table, columns in TABLES.items():
            create(source, table, columns)
        source.insert("accounts", [(key, 0, "opened") for key in range(0, _KEYS, 2)])

    def keep_writing(self, pause_seconds: float, is_time_up: threading.Event) -> None:
        def write_some() -> None:
            with closing(self._source.connect()) as connection:
                for _ in range(100):
                    if is_time_up.wait(pause_seconds):
                        return
                    self._transact(connection.cursor())

        while not is_time_up.is_set():
            patiently(write_some)

    def _transact(self, cursor: Any) -> None:
        self._transactions += 1
        changes: Counter[str] = Counter()
        cursor.execute("BEGIN")
        for _ in range(self._chance.randint(1, 5)):
            what = self._chance.choice(["inserts", "updates", "updates", "deletes"])
            cursor.execute(*self._change(what))
            changes[what] += cursor.rowcount
        cursor.execute("INSERT INTO entries VALUES (%s, %s)", [self._transactions, int(time.time() * 1000)])
        if self._chance.random() < 0.05:
            cursor.execute("ROLLBACK")
        else:
            cursor.execute("COMMIT")
            self.changes += changes

    def _change(self, what: str) -> tuple[str, list[object]]:
        key, amount = self._chance.randrange(_KEYS), self._chance.randrange(-(2**40), 2**40)
        note = self._chance.choice([None, "", f"é\t\\ {self._transactions}"])
        if_taken = "ON CONFLICT DO NOTHING" if self._source.kind == "postgres" else "ON DUPLICATE KEY UPDATE id = id"
        return {
            "inserts": (f"INSERT INTO accounts VALUES (%s, %s, %s) {if_taken}", [key, amount, note]),
            "updates": ("UPDATE accounts SET balance = balance + %s, note = %s WHERE id = %s", [amount, note, key]),
            "deletes": ("DELETE FROM accounts WHERE id = %s", [key]),
        }[what]
