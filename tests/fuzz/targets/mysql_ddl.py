"""Statements in MySQL's log. Whatever the words, the answer is an effect, or that rows were written."""

from contextlib import suppress
from dataclasses import asdict
from types import SimpleNamespace

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.mysql.ddl.effects import Watched, WritesRows, effect_of
from qanat.connectors.cdc.mysql.ddl.statement import Mode, Statement
from qanat.connectors.cdc.mysql.notes import Notes
from qanat.connectors.cdc.mysql.server import Server
from qanat.connectors.jdbc.mysql.types import column_of
from qanat.data.table import Column, Key, KeyKind, Table, TablePath
from tests.fuzz.target import Refused, Target, numbered, pick, some, words

_COLLATIONS = {"utf8mb4": "utf8mb4_bin", "utf8mb3": "utf8mb3_bin", "latin1": "latin1_bin", "binary": "binary"}
_BYTES = {"utf8mb4": 4, "utf8mb3": 3, "latin1": 1, "binary": 1}
_SERVERS = (
    (Server(False, 80036, "1", False, {}, _COLLATIONS, _BYTES), 0),
    (Server(True, 110402, "1", True, {}, _COLLATIONS, _BYTES), Mode.ANSI_QUOTES | Mode.NO_BACKSLASH_ESCAPES),
)
_TEXT = Column("b", column_of("b", "varchar(5)").type, native="varchar(5)", length=5, collation="latin1_bin")
_COLUMNS = (column_of("id", "int"), column_of("a", "int"), _TEXT)
_TABLE = Table(TablePath("d", None, "t"), _COLUMNS, keys=(Key(KeyKind.PRIMARY, "PRIMARY", ("id",)),))
_DEFINITION = Definition.of(_TABLE, (1, 2, 3), asdict(Notes("latin1_bin", 4)))
_WATCH = SimpleNamespace(definition={_TABLE.id: _DEFINITION}.get, definitions=lambda: [_DEFINITION])


def effect(sql, server=_SERVERS[0][0], mode=0):
    return effect_of(Statement(sql, "d", server, mode), Watched(_WATCH, server.folds_names))


def _check(sql):
    is_followed = False
    for server, mode in _SERVERS:
        with suppress(WritesRows):
            altered = effect(sql, server, mode)
            is_followed |= not altered.gone
            for after in altered.redefined:
                assert len(set(after.ids)) == len({name.lower() for name in after.table.names}) == len(after.ids)
                assert {*after.key, *after.fills} <= set(after.ids)
    if not is_followed:
        raise Refused


def _column(random):
    types = (
        "int bool bit(3) decimal(5,2) double(255,2) float(9) year char(3) varchar(9) text(70) enum('a','b') set('a') "
    )
    attributes = (
        *("not null", "unsigned", "first", "after id", "primary key", "auto_increment", "as (id + 1)", "comment 'a,('"),
        *("charset utf8", "collate latin1_bin", "binary", "check (a < 2)", "references u (id) on delete cascade"),
        *("default " + pick(random, "1 -1.005 'a' b'1' now() '2024-02-29' '01:02:03.4' null _utf8'a'"),) * 6,
    )
    type_ = pick(random, types + "date time(3) datetime timestamp json serial")
    return f"{type_} {some(random, lambda: random.choice(attributes), 3, ' ')}"


def _statement(random):
    def clause():
        old, new, column = pick(random, "id a `b` B"), pick(random, "c d e `x``y` a"), _column(random)
        of_columns = (
            f"ADD {new} {column}",
            f"ADD ({new} {column})",
            f"MODIFY {old} {column}",
            f"CHANGE {old} {new} {column}",
        )
        others = (f"DROP {old}", f"RENAME COLUMN {old} TO {new}", f"ADD PRIMARY KEY ({old})", "DROP PRIMARY KEY")
        options = ("CONVERT TO CHARSET utf8mb4", "/*!50100 ENGINE = InnoDB */", f"ALTER {old} SET DEFAULT 1")
        return random.choice((*of_columns, *of_columns, *others, *options))

    others = ("DROP TABLE t, u", "RENAME TABLE t TO u", "TRUNCATE d.t", "DROP INDEX i ON t", "UPDATE d.t SET a = 1")
    return random.choice(others) if random.random() < 0.1 else "ALTER TABLE t " + some(random, clause, 3, ", ", least=1)


DDL = Target(
    _check,
    _statement,
    words("( ) () , . ' \" ` \\ /* */ /*! /*!99999 /*M! -- # = default binary collate charset add enum 0 .5"),
    {
        "nested additions": lambda n: "ALTER TABLE t ADD " + "(" * n + "c int" + ")" * n,
        "a nested default": lambda n: "ALTER TABLE t ADD c int DEFAULT " + "(" * n + "1" + ")" * n,
        "columns": lambda n: "ALTER TABLE t " + numbered("ADD c@ int FIRST, ", min(n, 4096)) + "FORCE",
        "members": lambda n: "ALTER TABLE t ADD c enum(" + numbered("'@',", n) + "'x')",
        "digits before a letter": lambda n: "SELECT " + "1" * n + "x",
        "digits in a default": lambda n: "ALTER TABLE t ADD c int DEFAULT '" + "1" * n + " '",
        "a long default": lambda n: "ALTER TABLE t ADD c double(255,2) DEFAULT " + "1" * n,
        "a long size": lambda n: "ALTER TABLE t ADD c char(" + "0" * n + "1)",
        "comments for later versions": lambda n: "/*!99999 a */" * n,
        "open comments": lambda n: "/* " * n,
        "open strings": lambda n: "'" + "\\'" * n,
        "qualified names": lambda n: "UPDATE t SET a = " + "d.t.a + " * n + "1",
    },
)
