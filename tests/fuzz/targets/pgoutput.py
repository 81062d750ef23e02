"""pgoutput's messages, with a character for each byte. A plain decoder, a row at a time, says what they mean."""

import io
import re
import struct
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from types import SimpleNamespace

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Rows
from qanat.connectors.cdc.postgres.relations import Relations
from qanat.connectors.cdc.postgres.rows import KIND_AT, decode
from qanat.connectors.jdbc.postgres.types import column_of
from qanat.data.kinds import RowKind
from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError
from tests.fuzz.target import Refused, Target, refusing, some

BETWEEN = "\u2016"
"""Between messages. It is no byte."""
_COLUMNS = {
    "integer": {"0": 0, "-2147483648": -(2**31)},
    "text": {"": "", "n": "n", "\u00e9\U0001f600": "\u00e9\U0001f600", "x" * 300: "x" * 300},
    "bytea": {"\\x": b"", "\\x00ff": b"\0\xff"},
    "money": {"$1,000.50": Decimal("1000.50"), "-$0.01": Decimal("-0.01")},
    "integer[]": {"{}": [], "{1,NULL}": [1, None], "{{1},{2}}": "{{1},{2}}"},
    "date": {"2024-02-29": date(2024, 2, 29), "0044-03-15 BC": "0044-03-15 BC", "-infinity": "-infinity"},
    "timestamp with time zone": {
        "2024-01-02 03:04:05.6+05:30": datetime.fromisoformat("2024-01-02 03:04:05.6+05:30"),
        "infinity": "infinity",
    },
}
_TABLE = Table(TablePath("d", "s", "t"), tuple(column_of(f"c{n}", native) for n, native in enumerate(_COLUMNS)))
DEFINITION = Definition(_TABLE, tuple(range(1, len(_COLUMNS) + 1)))
_UNCHANGED = object()


def _bytes_of(text):
    return text.encode("latin-1", errors="replace")


def row(values):
    """Each is its text, or the letter `n` or `u` as bytes."""
    texts = (
        each if isinstance(each, bytes) else b"t" + struct.pack("!i", len(each.encode())) + each.encode()
        for each in values
    )
    return (struct.pack("!h", len(values)) + b"".join(texts)).decode("latin-1")


def _message(random):
    def values(*letters):
        return row([random.choice([*known, *known, *letters]) for known in _COLUMNS.values()])

    return random.choice((f"IoidxN{values(b'n')}", f"DoidxO{values(b'n')}", f"UoidxO{values()}N{values(b'n', b'u')}"))


def _read(stream, count):
    if count < 0 or len(data := stream.read(count)) < count:
        raise ValueError
    return data


def _plain_row(stream, tag):
    if _read(stream, 3) != tag + struct.pack("!h", len(_COLUMNS)):
        raise ValueError
    for _ in _COLUMNS:
        letter = _read(stream, 1)
        if letter == b"t":
            yield _read(stream, int.from_bytes(_read(stream, 4), signed=True)).decode()
        else:
            yield {b"n": None, b"u": _UNCHANGED}[letter]


def _plain_changes(message):
    stream = io.BytesIO(message)
    kind = {b"I": RowKind.INSERT, b"U": RowKind.UPDATE_BEFORE, b"D": RowKind.DELETE}[_read(stream, 5)[:1]]
    first = list(_plain_row(stream, b"N" if kind is RowKind.INSERT else b"O"))
    changes = [(kind, first)]
    if kind is RowKind.UPDATE_BEFORE:
        pairs = zip(first, _plain_row(stream, b"N"), strict=True)
        changes.append(
            (RowKind.UPDATE_AFTER, [old if new is _UNCHANGED and old is not None else new for old, new in pairs])
        )
    if stream.read() or any(_UNCHANGED in values for _, values in changes):
        raise ValueError
    return changes


def decoded(messages):
    return decode(DEFINITION, [Rows(_TABLE.id, [bytes(KIND_AT) + each], len(each)) for each in messages], 2)


def _check_rows(text):
    messages, expected = [_bytes_of(each) for each in text.split(BETWEEN)], None
    if not all(message.startswith((b"I", b"U", b"D")) for message in messages):  # The stream sends no others here.
        raise Refused
    with suppress(ValueError, KeyError):
        expected = [change for message in messages for change in _plain_changes(message)]
    try:
        with refusing(JobError):
            batch, sizes = decoded(messages)
    except Refused:
        pairs = (pair for _, values in expected or () for pair in zip(values, _COLUMNS.values(), strict=True))
        assert not expected or any(value not in (None, *known) for value, known in pairs), "good rows were refused"
        raise
    assert expected, "malformed messages gave rows"
    batch.rows.validate(full=True)
    assert sum(sizes) == len(batch)
    assert (batch.kinds.to_pylist() if batch.kinds else [RowKind.INSERT] * len(batch)) == [kind for kind, _ in expected]
    for place, (column, known) in enumerate(zip(batch.rows.columns, _COLUMNS.values(), strict=True)):
        _compare(column, [values[place] for _, values in expected], known)


def _compare(column, texts, known):
    """One value that Arrow cannot hold keeps its whole column as text."""
    assert column.is_null().to_pylist() == [text is None for text in texts]
    for place, text in enumerate(texts):
        if text in known:
            value = column[place].as_py()
            assert value == known[text] or _is_its_text(value, text, known[text])
        elif text is not None and str(column.type) == "string":
            assert "infinity" not in column[place].as_py() or "infinity" in text


def _is_its_text(value, text, meaning):
    if isinstance(value, list):
        return value == [None if item is None else str(item) for item in meaning]
    return value in (text, str(meaning)) or (isinstance(meaning, datetime) and datetime.fromisoformat(value) == meaning)


def insert(**values):
    return "IoidxN" + row([values.get(f"c{n}", b"n") for n in range(len(_COLUMNS))])


_LENGTHS = ["\0\0\0\0", "\xff\xff\xff\xff", "\x7f\xff\xff\xff", "\x80\0\0\0", "\xff\xff\xff\xfb"]
ROWS = Target(
    _check_rows,
    lambda random: some(random, lambda: _message(random), 3, BETWEEN, least=1),
    [*"ntubNOK-9", BETWEEN, *_LENGTHS],
    {
        "messages": lambda n: BETWEEN.join([insert(c0="0")] * n),
        "a long value": lambda n: insert(c1="x" * n, c2="\\x" + "00" * n, c4="{" + "1," * n + "1}"),
        "a long amount": lambda n: insert(c3="9" * n),
        "a far year": lambda n: insert(c5="9" * n + "-01-01"),
        "a length that is not true": lambda n: (
            "IoidxN\0\7t" + (n * 2047 % 2**31).to_bytes(4).decode("latin-1") + "n" * n
        ),
        "a negative length": lambda n: "IoidxN\0\7nt\xff\xff\xff\xff" + "n" * n,
    },
)

_FIELD = rb"[\s\S]([^\0]*)\0([\s\S]{8})"
_RELATION = re.compile(rb"[\s\S]{4}[^\0]*\0[^\0]*\0[\s\S]([\s\S]{2})([\s\S]*)")


def _check_relation(text):
    """It is accepted only if it is whole, and then it is what a table with those fields expects."""
    body = _bytes_of(text)
    watch = SimpleNamespace(definition=lambda _: Definition(_TABLE, DEFINITION.ids, notes=notes))
    relations = Relations(None, SimpleNamespace(database="d"), watch, None)
    with refusing(JobError):
        relations.describe(body)
    count, rest = _RELATION.fullmatch(body).groups()
    fields = [[name.decode(), *struct.unpack("!Ii", type_)] for name, type_ in re.findall(_FIELD, rest)]
    assert int.from_bytes(count) == len(fields)
    assert sum(len(name.encode()) + 10 for name, *_ in fields) == len(rest)
    notes = {"state": [int.from_bytes(body[:4])], "read_at": 1, "fields": fields}
    assert relations.before_rows(body[:4], SimpleNamespace(commit_lsn=0), None) is None


def relation(names):
    fields = b"".join(b"\1" + name.encode() + b"\0" + struct.pack("!Ii", 23, -1) for name in names)
    return (b"oidxpublic\0t\0f" + struct.pack("!H", len(names)) + fields).decode("latin-1")


RELATIONS = Target(
    _check_relation,
    lambda random: relation(random.choices(("id", "\u00e9", "a b"), k=random.randrange(4))),
    ["\0", *_LENGTHS],
    {"columns": lambda n: relation(["a"] * min(n, 65_535)), "a long name": lambda n: relation(["a" * n])},
)
