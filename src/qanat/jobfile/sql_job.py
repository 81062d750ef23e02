"""Turns the statements of a SQL job into the sections of a HOCON one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import count

from qanat.jobfile.hocon import HoconParser, Include
from qanat.jobfile.limits import Budget
from qanat.jobfile.scanner import Scanner
from qanat.jobfile.sections import PLUGIN_SECTIONS
from qanat.jobfile.sql_scanner import SqlScanner
from qanat.jobfile.sql_statements import CreateAs, CreateWith, Insert, Selection, Statement, StatementParser
from qanat.jobfile.syntax import Block, Entry, Items, PluginBlock
from qanat.jobfile.tree import Kind, Scalar
from qanat.jobfile.warnings import Warnings
from qanat.model.errors import ConfigError, Location
from qanat.model.suggestions import did_you_mean

_OPTION_DEPTH = 3  # The root, a section and a plugin.
_NOT_OPTIONS = {"connector", "type", "plugin_output", "result_table_name", "plugin_input", "source_table_name"}


def parse_sql_job(
    text: str, file: str, budget: Budget, warnings: Warnings, include: Callable[[Include], Sequence[Entry]], depth: int
) -> Block:
    def hocon(part: Scanner) -> HoconParser:
        return HoconParser(part, budget, warnings, include)

    scanner, start = SqlScanner(text, file, warnings), Location(file, 1, 1)
    parser = StatementParser(scanner, budget, lambda value: hocon(value).parse_value(depth + _OPTION_DEPTH))
    statements = list(parser.parse())
    settings = [entry for config in scanner.configs.values() for entry in hocon(config).parse(depth).entries]
    return Block((*settings, *_Sections(statements, budget).entries(start)), start)


class _Sections:
    def __init__(self, statements: Sequence[Statement], budget: Budget) -> None:
        self._budget = budget
        self._plugins: dict[str, list[PluginBlock]] = {section: [] for section in PLUGIN_SECTIONS}
        self._names = _names_of(statements)
        self._sinks: dict[str, CreateWith] = {}
        self._readable: set[str] = set()
        self._unread: dict[str, Location] = {}
        self._numbers = count(1)
        for statement in statements:
            if isinstance(statement, CreateWith):
                self._declare(statement)
        for statement in statements:
            if isinstance(statement, CreateAs):
                self._select(statement.selection, statement.name)
                self._offer(statement.name)
            elif isinstance(statement, Insert):
                self._insert(statement)

    def entries(self, start: Location) -> list[Entry]:
        if not self._plugins["source"]:
            fix = "add CREATE TABLE name WITH ('connector' = 'Jdbc', 'type' = 'source', ...);"
            raise ConfigError("the job has no source table", at=start, fix=fix)
        if not self._plugins["sink"]:
            raise ConfigError("the job has no INSERT", at=start, fix="add INSERT INTO sink SELECT * FROM source;")
        # The planner would chain a lone transform to the sink, even if the INSERT reads past it.
        for name, at in self._unread.items():
            raise ConfigError(f"nothing reads the table {name!r}", at=at, fix="select from it, or remove it")
        return [Entry(section, start, Items(tuple(plugins), start)) for section, plugins in self._plugins.items()]

    def _declare(self, table: CreateWith) -> None:
        role = _setting(table, "type", "'source' or 'sink'")
        match role.text.lower():
            case "source":
                self._add("source", table, _entry("plugin_output", table.name))
                self._offer(table.name)
            case "sink":
                self._sinks[table.name.text] = table
            case _:
                raise ConfigError("a table's type is 'source' or 'sink'", at=role.at, fix="write one of the two")

    def _insert(self, insert: Insert) -> None:
        if insert.name.text not in self._sinks:
            raise self._missing(insert.name, "a sink", self._sinks)
        table = output = insert.selection.table
        if insert.selection.query:
            while output.text in self._names or output is table:
                output = Scalar(Kind.TEXT, f"{table.text}__temp{next(self._numbers)}", table.at)
        self._select(insert.selection, output)
        self._add("sink", self._sinks[insert.name.text], _entry("plugin_input", _list_of(output)))

    def _select(self, selection: Selection, output: Scalar) -> None:
        table, query = selection.table, selection.query
        if table.text not in self._readable:
            raise self._missing(table, "a source, or a table made by a SELECT above", self._readable)
        self._unread.pop(table.text, None)
        if query:
            options = _entry("plugin_input", _list_of(table)), _entry("plugin_output", output), _entry("query", query)
            self._plugins["transform"].append(PluginBlock("Sql", Block(options, query.at), query.at))

    def _offer(self, name: Scalar) -> None:
        self._readable.add(name.text)
        self._unread[name.text] = name.at

    def _add(self, section: str, table: CreateWith, wiring: Entry) -> None:
        connector = _setting(table, "connector", "'Jdbc'")
        self._budget.spend(wiring.at, values=table.value_count, characters=table.character_count)
        options = [entry for key, entry in table.options.items() if key.lower() not in _NOT_OPTIONS]
        self._plugins[section].append(
            PluginBlock(connector.text, Block((*options, wiring), connector.at), connector.at)
        )

    def _missing(self, name: Scalar, needed: str, known: Collection[str]) -> ConfigError:
        if name.text in self._names:
            fix = "check its type, and the order of the statements"
            return ConfigError(f"the table {name.text!r} is not {needed}", at=name.at, fix=fix)
        hint = did_you_mean(name.text, sorted(known))
        return ConfigError(f"there is no table {name.text!r}", at=name.at, fix=hint or "add a CREATE TABLE for it")


def _names_of(statements: Iterable[Statement]) -> dict[str, Location]:
    names: dict[str, Location] = {}
    for name in (statement.name for statement in statements if not isinstance(statement, Insert)):
        if name.text in names:
            cause = f"there is already a table {name.text!r}, on line {names[name.text].line}"
            raise ConfigError(cause, at=name.at, fix="give each table its own name")
        names[name.text] = name.at
    return names


def _setting(table: CreateWith, key: str, example: str) -> Scalar:
    value = next((entry.value for name, entry in table.options.items() if name.lower() == key), None)
    if not isinstance(value, Scalar) or not value.text.strip():
        cause = f"the table {table.name.text!r} does not name its {key}"
        raise ConfigError(cause, at=table.name.at, fix=f"add '{key}' = {example}")
    return Scalar(Kind.TEXT, value.text.strip(), value.at)


def _entry(key: str, value: Scalar | Items) -> Entry:
    return Entry(key, value.at, value)


def _list_of(name: Scalar) -> Items:
    return Items((name,), name.at)
