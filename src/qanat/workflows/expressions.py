"""A Switch step's conditions: a small part of JavaScript. A parameter is a value in it, and never text to parse."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias, TypeVar

from qanat.model.errors import ConfigError
from qanat.model.values import ValueType
from qanat.workflows import javascript as js
from qanat.workflows.parameters import MAX_TEXT_CHARACTERS, NAME, Parameters

Expression: TypeAlias = Callable[["_Scope"], js.Thing]
_Call: TypeAlias = tuple[Callable[..., js.Thing], list[Expression]]
_T = TypeVar("_T", bound=js.Thing)

_TOKEN = re.compile(
    rf"""\s*+(?:(?P<parameter>\$\{{{NAME}\}})|(?P<date>\$\[[^]]*+\])|(?P<number>{js.NUMBER})"""
    r"""|(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')|(?P<word>[A-Za-z_]\w*+)"""
    r"|(?P<sign>[=!]==?|[<>]=?|&&|\|\||[-+*/%!()\[\],.;])|(?P<other>\S))"
)
_LEVELS = (("||",), ("&&",), ("==", "!=", "===", "!=="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
_WORDS: dict[str, js.Thing] = {"true": True, "false": False, "null": None}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_MAX_CHARACTERS = 20_000
_MAX_DEPTH = 32
_FIX = 'write comparisons joined by && and ||, such as ${n} > 1 && ["a", "b"].includes(${s})'


def holds(condition: str, parameters: Parameters) -> bool:
    """Raises `ConfigError` for a parameter that has no value."""
    return js.is_true(parse_condition(condition)(_Scope(parameters)))


def parse_condition(text: str) -> Expression:
    if len(text) > _MAX_CHARACTERS:
        cause = f"this condition is longer than the limit of {_MAX_CHARACTERS:,} characters"
        raise ConfigError(cause, fix="split it among several branches")
    return _Parser(text).whole()


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    for found in _TOKEN.finditer(text.strip()):
        yield found.lastgroup or "", found[0].strip()
        if found.lastgroup == "other":  # It is refused. To go on would search for the end of each unclosed quote.
            return


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = [("end", ""), *reversed(list(_tokens(text)))]
        self._depth = 0

    def whole(self) -> Expression:
        expression = self._binary(0)
        self._take(";")
        if self._tokens[-1][0] != "end":
            raise self._unexpected()
        return expression

    def _binary(self, level: int) -> Expression:
        operand = partial(self._binary, level + 1) if level + 1 < len(_LEVELS) else self._unary
        first, rest = operand(), []
        while sign := self._take(*_LEVELS[level]):
            rest.append((sign, operand()))
        return partial(_chain, first, rest) if rest else first

    def _unary(self) -> Expression:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise ConfigError(f"this condition nests deeper than the limit of {_MAX_DEPTH}", fix="use fewer brackets")
        if sign := self._take("!", "-", "+"):
            expression = _applying(js.UNARY[sign], [self._unary()])
        else:
            expression = self._members(self._primary())
        self._depth -= 1
        return expression

    def _members(self, expression: Expression) -> Expression:
        calls: list[_Call] = []
        while self._take("."):
            if self._take("length"):
                calls.append((js.length, []))
            elif (name := self._take(*js.METHODS)) and self._take("("):
                calls.append((partial(js.call, name), self._list(")")))
            else:
                raise self._unexpected(f"after a dot, write length or call one of {', '.join(js.METHODS)}")
        return partial(_called, expression, calls) if calls else expression

    def _primary(self) -> Expression:
        if self._take("("):
            inner = self._binary(0)
            if not self._take(")"):
                raise self._unexpected()
            return inner
        if self._take("["):
            return _applying(lambda *items: list(items), self._list("]"))
        kind, text = self._tokens[-1]
        if kind not in _ATOMS and text not in _WORDS:
            raise self._unexpected()
        self._tokens.pop()
        return partial(_ATOMS.get(kind, lambda word, _: _WORDS[word]), text)

    def _list(self, closing: str) -> list[Expression]:
        items: list[Expression] = []
        while not self._take(closing):
            if items and not self._take(","):
                raise self._unexpected()
            items.append(self._binary(0))
        return items

    def _take(self, *texts: str) -> str | None:
        return self._tokens.pop()[1] if self._tokens[-1][1] in texts else None

    def _unexpected(self, fix: str = _FIX) -> ConfigError:
        text = self._tokens[-1][1]
        return ConfigError(
            f"this condition cannot have {text[:40]!r} here" if text else "this condition ends early", fix=fix
        )


class _Scope:
    """One evaluation. It runs in the coordinator, so it counts the text that it handles."""

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self._characters = 0

    def counted(self, thing: _T) -> _T:
        self._characters += len(thing) if isinstance(thing, str) else 0
        if self._characters > MAX_TEXT_CHARACTERS:
            raise ConfigError(
                f"this condition handles more than the limit of {MAX_TEXT_CHARACTERS:,} characters",
                fix="let a step work out the answer, and test its output",
            )
        return thing


def _applying(function: Callable[..., js.Thing], operands: list[Expression]) -> Expression:
    return lambda scope: function(*(operand(scope) for operand in operands))


def _called(target: Expression, calls: list[_Call], scope: _Scope) -> js.Thing:
    result = target(scope)
    for function, arguments in calls:
        result = scope.counted(function(result, *(argument(scope) for argument in arguments)))
    return result


def _chain(first: Expression, rest: list[tuple[str, Expression]], scope: _Scope) -> js.Thing:
    result = first(scope)
    for sign, operand in rest:
        if sign not in ("&&", "||"):
            result = scope.counted(js.BINARY[sign](result, operand(scope)))
        elif js.is_true(result) == (sign == "&&"):
            result = operand(scope)
    return result


def _parameter(token: str, scope: _Scope) -> js.Thing:
    if (value := scope.parameters.get(token[2:-1])) is None:
        raise ConfigError(f"{token} has no value", fix="declare it, or have an earlier step set it")
    text = scope.counted(value.text)
    if value.type is ValueType.BOOLEAN:
        return text.strip().lower() == "true"
    return js.number(text) if value.type and value.type.is_number else text


def _date(token: str, scope: _Scope) -> js.Thing:
    text = scope.counted(scope.parameters.as_text(token))
    return js.number(text) if text.isdigit() else text


def _string(token: str, scope: _Scope) -> js.Thing:
    written = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return scope.counted(scope.parameters.as_text(written))


_ATOMS: dict[str, Callable[[str, _Scope], js.Thing]] = {
    "parameter": _parameter,
    "date": _date,
    "string": _string,
    "number": lambda token, _: float(token),
}
