"""Random changes to one table, of rows and of columns, from a seed."""

import threading
from contextlib import closing, contextmanager
from itertools import count
from random import Random

from tests.connectors.cdc.rig import create

ROWS = 600
WIDER = {"smallint": "int", "int": "bigint", "varchar(6)": "varchar(40)", "decimal(6,2)": "decimal(12,2)"}


class Churn:
    """Keys are numbers, or texts that the two cases of a letter and the server's collation put in another order."""

    def __init__(self, database, seed, *, has_text_keys=False):
        self._database, self._random, self.alters = database, Random(seed), False
        self._key = (lambda n: f"{'aBcD'[n % 4]}{n}") if has_text_keys else int
        self._columns = {"c0": "smallint", "c1": "varchar(6)"}
        self._names = (f"c{number}" for number in count(2))
        self._keys = list(range(0, 2 * ROWS, 2))
        self.done = 0
        key_type = "varchar(9)" if has_text_keys else "int"
        collation = ' COLLATE "und-x-icu"' if has_text_keys and database.kind == "postgres" else ""
        create(database, "t", f"id {key_type}{collation} PRIMARY KEY, c0 smallint, c1 varchar(6)")
        database.insert("t", [self._row(key) for key in self._keys])

    @contextmanager
    def going(self):
        is_over, faults = threading.Event(), []

        def work():
            try:
                with closing(self._database.connect()) as connection:
                    while not is_over.wait(0.005):
                        self._change(connection.cursor())
            except Exception as fault:
                faults.append(fault)

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
        assert not faults

    def _change(self, cursor):
        if self.alters and self._random.random() < 0.02:
            cursor.execute(f"ALTER TABLE t {self._alteration()}")
        else:
            cursor.execute("BEGIN")
            for _ in range(self._random.randint(1, 4)):
                cursor.execute(*self._row_change())
            cursor.execute("COMMIT")
        self.done += 1

    def _row_change(self):
        random = self._random
        free = next(key for key in iter(lambda: random.randrange(3 * ROWS), None) if key not in self._keys)
        taken, what = random.choice(self._keys), random.choice(["insert", "update", "update", "move", "delete"])
        if what in ("move", "delete"):
            self._keys.remove(taken)
        if what in ("move", "insert"):
            self._keys.append(free)
        name = random.choice(list(self._columns))
        return {
            "insert": (
                f"INSERT INTO t (id, {', '.join(self._columns)}) VALUES (%s{', %s' * len(self._columns)})",
                self._row(free),
            ),
            "update": (f"UPDATE t SET {name} = %s WHERE id = %s", [self._value(self._columns[name]), self._key(taken)]),
            "move": ("UPDATE t SET id = %s WHERE id = %s", [self._key(free), self._key(taken)]),
            "delete": ("DELETE FROM t WHERE id = %s", [self._key(taken)]),
        }[what]

    def _alteration(self):
        random, columns = self._random, self._columns
        name, what = random.choice(list(columns)), random.choice(["add", "drop", "rename", "widen"])
        if what == "drop" and len(columns) > 1:
            del columns[name]
            return f"DROP {name}"
        if what == "rename":
            columns[new := next(self._names)] = columns.pop(name)
            return f"RENAME COLUMN {name} TO {new}"
        if what == "widen" and columns[name] in WIDER:
            columns[name] = WIDER[columns[name]]
            return (
                f"ALTER {name} TYPE {columns[name]}"
                if self._database.kind == "postgres"
                else f"MODIFY {name} {columns[name]}"
            )
        columns[new := next(self._names)] = random.choice(list(WIDER))
        first = " FIRST" if self._database.kind != "postgres" and random.random() < 0.3 else ""
        return f"ADD {new} {columns[new]}{random.choice(['', ' DEFAULT 7'])}{first}"

    def _row(self, key):
        return [self._key(key), *map(self._value, self._columns.values())]

    def _value(self, type_):
        if self._random.random() < 0.1:
            return None
        if type_.startswith("varchar"):
            return "é" * self._random.randint(0, 6 if type_ == "varchar(6)" else 40)
        return self._random.randrange({"int": 2**31, "bigint": 2**63, "decimal(12,2)": 10**10}.get(type_, 10**4))
