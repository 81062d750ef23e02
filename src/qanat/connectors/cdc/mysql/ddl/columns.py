"""A column's definition in an ALTER TABLE."""

from __future__ import annotations

from dataclasses import dataclass, replace

from qanat.connectors.cdc.mysql.ddl.column_types import ColumnType, read_type
from qanat.connectors.cdc.mysql.ddl.statement import Mode, Statement
from qanat.connectors.cdc.mysql.ddl.tokens import Sort, Token, Tokens

_CHARSET_WORDS = {"ASCII": "latin1", "UNICODE": "ucs2", "BYTE": "binary"}
_WITHOUT_EFFECT = (
    *("SIGNED", "VISIBLE", "INVISIBLE", "VIRTUAL", "STORED", "PERSISTENT", "GENERATED ALWAYS", "NOT SECONDARY"),
    *("ENFORCED", "NOT ENFORCED", "UNIQUE KEY", "UNIQUE", "WITHOUT SYSTEM VERSIONING", "WITH SYSTEM VERSIONING"),
)
_WITH_A_SETTING = (
    "COLUMN_FORMAT",
    "STORAGE",
    "SRID",
    "REF_SYSTEM_ID",
    "ENGINE_ATTRIBUTE",
    "SECONDARY_ENGINE_ATTRIBUTE",
)
_REFERENCE_ACTIONS = ("RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT", "NO ACTION")
_REFERENCE_WORDS = ("MATCH FULL", "MATCH PARTIAL", "MATCH SIMPLE", "ON DELETE", "ON UPDATE")
CHARSET = ("CHARACTER SET", "CHAR SET", "CHARSET")
COMPUTED = Token(Sort.MARK, "()")
"""Stands for any default that is not a plain literal."""


@dataclass
class ColumnSpec:
    name: str
    type: ColumnType
    nullable: bool | None = None
    """None if the statement does not say."""
    default: Token | None = None
    comment: str | None = None
    is_generated: bool = False
    is_counter: bool = False
    is_primary: bool = False
    is_first: bool = False
    after: str | None = None


def read_column(tokens: Tokens, statement: Statement) -> ColumnSpec:
    """All the rest of the clause."""
    name = tokens.name()
    if tokens.take("SERIAL"):
        spec = ColumnSpec(name, ColumnType("bigint", is_unsigned=True), nullable=False, is_counter=True)
    else:
        spec = ColumnSpec(name, read_type(tokens, statement))
    while tokens and not tokens.sees("PARTITION BY", "REMOVE PARTITIONING"):
        if not (_refine_type(spec, tokens) or _read_attribute(spec, tokens, statement) or _skip_attribute(tokens)):
            raise tokens.confusion()
    if spec.type.base == "timestamp" and not statement.has_explicit_timestamps and not spec.nullable:
        spec.nullable, spec.default = False, COMPUTED
    return spec


def _refine_type(spec: ColumnSpec, tokens: Tokens) -> bool:
    if tokens.take("UNSIGNED"):
        spec.type = replace(spec.type, is_unsigned=True)
    elif tokens.take("ZEROFILL"):
        spec.type = replace(spec.type, is_zerofill=True)
    elif tokens.take("BINARY"):
        spec.type = replace(spec.type, sorts_by_bytes=True)
    elif word := tokens.take(*_CHARSET_WORDS, *CHARSET):
        spec.type = replace(spec.type, charset=_CHARSET_WORDS.get(word) or tokens.setting())
    elif tokens.take("COLLATE"):
        spec.type = replace(spec.type, collation=tokens.setting())
    else:
        return False
    return True


def _read_attribute(spec: ColumnSpec, tokens: Tokens, statement: Statement) -> bool:
    if word := tokens.take("NULL", "NOT NULL"):
        spec.nullable = word == "NULL"
    elif tokens.take("DEFAULT"):
        spec.default = _default(tokens, statement)
    elif tokens.take("AUTO_INCREMENT", "SERIAL DEFAULT VALUE"):
        spec.is_counter, spec.nullable = True, False
    elif tokens.take("PRIMARY KEY", "KEY"):
        spec.is_primary = True
    elif tokens.take("COMMENT"):
        spec.comment = tokens.name() or None
    elif tokens.take("AS"):
        spec.is_generated = True
        if not tokens.bracketed():
            raise tokens.confusion()
    elif tokens.take("FIRST"):
        spec.is_first = True
    elif tokens.take("AFTER"):
        spec.after = tokens.name()
    else:
        return False
    return True


def _skip_attribute(tokens: Tokens) -> bool:
    if tokens.take(*_WITH_A_SETTING):
        tokens.setting()
    elif tokens.take("COMPRESSED"):
        if tokens.sees("="):
            tokens.setting()
    elif tokens.take("ON UPDATE"):
        tokens.pop()
        tokens.bracketed()
    elif tokens.take("CONSTRAINT"):
        if not tokens.sees("CHECK", "REFERENCES"):
            tokens.name()
    elif tokens.take("CHECK"):
        tokens.bracketed()
    elif tokens.take("REFERENCES"):
        tokens.path("")
        tokens.bracketed()
        while tokens.take(*_REFERENCE_WORDS):
            tokens.take(*_REFERENCE_ACTIONS)
    else:
        return bool(tokens.take(*_WITHOUT_EFFECT))
    return True


def _default(tokens: Tokens, statement: Statement) -> Token | None:
    """None for NULL."""
    if tokens.take("NULL"):
        return None
    if word := tokens.take("TRUE", "FALSE"):
        return Token(Sort.NUMBER, "1" if word == "TRUE" else "0")
    if tokens.bracketed():
        return COMPUTED
    sign = "-" if tokens.take("-", "+") == "-" else ""
    first = tokens.pop()
    if first.sort is Sort.NUMBER:
        return Token(Sort.NUMBER, sign + first.text)
    texts = [first.text] if first.sort is Sort.TEXT else []
    while tokens.next_sort is Sort.TEXT:
        texts.append(tokens.pop().text)
    tokens.bracketed()
    text, prefix = "".join(texts), first.keyword
    if prefix == "B" and text in ("0", "1"):
        return Token(Sort.WORD, text)
    is_same_in_any_charset = prefix in ("N", "_UTF8", "_UTF8MB3", "_UTF8MB4", "_LATIN1", "_ASCII") and text.isascii()
    if not texts or (prefix and not is_same_in_any_charset):
        return COMPUTED
    if not text and statement.server.is_mariadb and statement.sql_mode & Mode.MARIADB_EMPTY_STRING_IS_NULL:
        return None
    return Token(Sort.TEXT, text)
