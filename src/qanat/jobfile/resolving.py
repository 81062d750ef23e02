"""From syntax to a tree: merges repeated keys and makes substitutions.

A value is worked out one level at a time and only when it is needed. So an object may refer to its own
members, a substitution that a later value replaces is never made, and a key that refers to itself finds
its definition unfinished and gets the one before.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from qanat.jobfile.limits import MAX_SUBSTITUTION_CHAIN, Budget, require_shallow
from qanat.jobfile.syntax import Append, Block, Concatenation, Expression, Items, PluginBlock, Reference
from qanat.jobfile.tree import Kind, ListNode, Member, Node, ObjectNode, Scalar
from qanat.jobfile.variables import fill_variables, list_items
from qanat.jobfile.warnings import Warnings
from qanat.model.confinement import Confinement
from qanat.model.environment import ALLOWED_VARIABLES
from qanat.model.errors import ConfigError, Location


class _State(Enum):
    WAITING = auto()
    UNFINISHED = auto()
    DONE = auto()


@dataclass(slots=True, eq=False)
class _Definition:
    """One setting of a key, or one item of a list."""

    source: Expression | _Definition
    """Its expression, or the definition that it is a copy of."""
    at: Location
    previous: _Definition | None = None
    scope: _Object | None = None
    """The object that its file was included into."""
    state: _State = _State.WAITING
    value: _Value | None = None
    """None once done means that an optional substitution found nothing."""


@dataclass(slots=True, eq=False)
class _Object:
    members: dict[str, _Definition]
    at: Location


@dataclass(slots=True, eq=False)
class _List:
    items: list[_Definition]
    at: Location


# An object or list belongs to one key, whose later definitions extend it in place. Anyone else gets a copy.
_Value: TypeAlias = Scalar | _Object | _List


class StandIns(dict[str, str]):
    """An environment that holds nothing of this process's, so confinement has nothing to keep from a job."""


def resolve(
    root: Block, variables: Mapping[str, str], environment: Mapping[str, str], warnings: Warnings
) -> ObjectNode:
    return _Resolver(root, variables, environment, warnings).tree()


class _Resolver:
    def __init__(
        self, root: Block, variables: Mapping[str, str], environment: Mapping[str, str], warnings: Warnings
    ) -> None:
        self._variables = variables
        self._environment = environment
        self._confinement = Confinement() if isinstance(environment, StandIns) else Confinement.from_environment()
        self._warnings = warnings
        self._budget = Budget()
        self._chain_length = 0
        self._root = _extended(None, root, scope=None)

    def tree(self) -> ObjectNode:
        return self._object_node(self._root, depth=1)

    def _node(self, definition: _Definition, depth: int) -> Node | None:
        value = self._value_of(definition)
        self._budget.spend(definition.at, values=1, characters=len(value.text) if isinstance(value, Scalar) else 0)
        if value is None or isinstance(value, Scalar):
            return value
        require_shallow(depth + 1, definition.at)
        if isinstance(value, _Object):
            return self._object_node(value, depth + 1)
        items = [self._node(item, depth + 1) for item in value.items]
        return ListNode(tuple(item for item in items if item is not None), value.at)

    def _object_node(self, value: _Object, depth: int) -> ObjectNode:
        members = {}
        for key, definition in value.members.items():
            self._budget.spend(definition.at, characters=len(key))
            if (node := self._node(definition, depth)) is not None:
                members[key] = Member(definition.at, node)
        return ObjectNode(members, value.at)

    def _value_of(self, definition: _Definition | None) -> _Value | None:
        if definition is None:
            return None
        if definition.state is _State.UNFINISHED:
            raise ConfigError("this value depends on itself", at=definition.at, fix="break the cycle of substitutions")
        if definition.state is _State.WAITING:
            if self._chain_length > MAX_SUBSTITUTION_CHAIN:
                raise ConfigError(
                    f"substitutions depend on each other in a chain longer than the limit of {MAX_SUBSTITUTION_CHAIN}",
                    at=definition.at,
                    fix="refer to the final value directly",
                )
            self._chain_length += 1
            for layer in _claim_layers(definition):
                layer.value = self._layered(layer)
                layer.state = _State.DONE
            self._chain_length -= 1
        return definition.value

    def _layered(self, definition: _Definition) -> _Value | None:
        """The value of a key once `definition` is laid over its earlier ones."""
        source = definition.source
        if isinstance(source, Block):
            return _extended(self._value_of(definition.previous), source, definition.scope)
        if isinstance(source, Append):
            return _appended(self._value_of(definition.previous), source, definition.scope)
        if isinstance(source, _Definition):
            value = self._copy(self._value_of(source), definition.at)
        else:
            value = self._evaluate(source, definition.scope)
        if value is None:
            return self._value_of(definition.previous)
        if isinstance(value, _Object) and isinstance(earlier := self._value_of(definition.previous), _Object):
            return _merged(earlier, value)
        return value

    def _evaluate(self, expression: Expression, scope: _Object | None) -> _Value | None:
        match expression:
            case Scalar(text=text, at=at) if "${" in text:
                return Scalar(Kind.TEXT, fill_variables(text, self._variables, self._budget, at), at)
            case Scalar():
                return expression
            case Block():
                return _extended(None, expression, scope)
            case Items():
                return _List([_Definition(item, item.at, scope=scope) for item in expression.items], expression.at)
            case Append():
                return _appended(None, expression, scope)
            case Reference():
                return self._substitute(expression, scope)
            case Concatenation():
                return self._concatenate(expression, scope)
            case PluginBlock():
                return _named_plugin(self._evaluate(expression.options, scope), expression)

    def _substitute(self, reference: Reference, scope: _Object | None) -> _Value | None:
        name, at = reference.name, reference.at
        met_itself = False
        for start in (scope, self._root) if scope else (self._root,):
            found, skipped_unfinished = self._find(start, reference)
            if found is not None:
                if isinstance(found, Scalar) and not skipped_unfinished:
                    self._warn_of_hidden_variable(reference, found.text, "a key of the file")
                return self._copy(found, at)
            met_itself |= skipped_unfinished
        if self._confinement.allows_variable(name) and name in self._environment:
            self._warn_of_hidden_variable(reference, self._environment[name], "the environment")
            return Scalar(Kind.TEXT, self._environment[name], at)
        if name in self._variables:
            return self._variable(self._variables[name], at)
        if reference.is_optional:
            if not self._confinement.allows_variable(name):
                cause = f"${{?{name}}} is left out, since jobs may not read that environment variable"
                self._warnings.add(
                    at, cause, f"pass -i {name}=..., or ask an administrator to add it to {ALLOWED_VARIABLES}"
                )
            return None
        if met_itself:
            raise ConfigError(
                f"${{{name}}} depends on itself", at=at, fix=f"break the cycle of substitutions, or pass -i {name}=..."
            )
        if name.isidentifier():
            self._confinement.require_variable(name, at)
        fix = f"pass -i {name}=..., set it in the environment, or define it at the top of the file"
        if "." in name and name.partition(".")[0] in self._root.members:
            fix = f"a dot does not nest here; write ${{{name.replace('.', '->', 1)}}}"
        raise ConfigError(f"nothing gives ${{{name}}} a value", at=at, fix=fix)

    def _find(self, start: _Object, reference: Reference) -> tuple[_Value | None, bool]:
        value: _Value | None = start
        skipped_unfinished = False
        for key in reference.path:
            definition = value.members.get(key) if isinstance(value, _Object) else None
            while definition is not None and definition.state is _State.UNFINISHED:
                self._budget.spend(reference.at, values=1)
                definition, skipped_unfinished = definition.previous, True
            value = self._value_of(definition)
        return value, skipped_unfinished

    def _warn_of_hidden_variable(self, reference: Reference, value: str, winner: str) -> None:
        if self._variables.get(reference.name, value) != value:
            self._warnings.add(
                reference.at,
                f"${{{reference.name}}} comes from {winner}, which goes before -i",
                f'write "${{{reference.name}}}" in quotes to use -i',
            )

    def _variable(self, value: str, at: Location) -> _Value:
        self._budget.spend(at, characters=len(value))
        items = list_items(value)
        if items is None:
            return Scalar(Kind.TEXT, value, at)
        self._budget.spend(at, values=len(items))
        return _List([_literal(item, at) for item in items], at)

    def _copy(self, value: _Value | None, at: Location) -> _Value | None:
        if isinstance(value, _Object):
            self._budget.spend(at, values=len(value.members))
            return _Object({key: _Definition(member, member.at) for key, member in value.members.items()}, at)
        if isinstance(value, _List):
            self._budget.spend(at, values=len(value.items))
            return _List(list(value.items), at)
        return value and Scalar(value.kind, value.text, at)

    def _concatenate(self, expression: Concatenation, scope: _Object | None) -> _Value | None:
        joined: _Value | None = None
        texts: list[str] = []
        for part in expression.parts:
            if isinstance(part, str):
                texts.append(part)
            elif isinstance(part, Block) and isinstance(joined, _Object):
                _extended(joined, part, scope)
            elif (value := self._evaluate(part, scope)) is not None:
                joined = value if joined is None else _joined(joined, value)
                if isinstance(value, Scalar):
                    texts.append(value.text)
        if not isinstance(joined, Scalar) or len(texts) == 1:
            return joined
        self._budget.spend(expression.at, characters=sum(map(len, texts)))
        return Scalar(Kind.TEXT, "".join(texts), expression.at)


def _claim_layers(last: _Definition) -> Sequence[_Definition]:
    """`last` and the definitions that it is sure to build on, oldest first, so that a long run needs no recursion."""
    layers = [last]
    while isinstance(layers[-1].source, Block | Append):
        previous = layers[-1].previous
        if previous is None or previous.state is not _State.WAITING:
            break
        layers.append(previous)
    for layer in layers:
        layer.state = _State.UNFINISHED
    return layers[::-1]


def _literal(text: str, at: Location) -> _Definition:
    scalar = Scalar(Kind.TEXT, text, at)
    return _Definition(scalar, at, state=_State.DONE, value=scalar)


def _extended(earlier: _Value | None, block: Block, scope: _Object | None) -> _Object:
    target = earlier if isinstance(earlier, _Object) else _Object({}, block.at)
    for entry in block.entries:
        previous = target.members.get(entry.key)
        target.members[entry.key] = _Definition(entry.value, entry.at, previous, target if entry.is_included else scope)
    return target


def _merged(earlier: _Object, later: _Object) -> _Object:
    for key, member in later.members.items():
        earlier.members[key] = _Definition(member, member.at, earlier.members.get(key))
    return earlier


def _appended(earlier: _Value | None, append: Append, scope: _Object | None) -> _List:
    target = _List([], append.at) if earlier is None else earlier
    if not isinstance(target, _List):
        raise ConfigError("+= adds to a list, and this key holds something else", at=append.at, fix="use =")
    target.items.append(_Definition(append.item, append.item.at, scope=scope))
    return target


def _joined(left: _Value, right: _Value) -> _Value:
    if isinstance(left, _Object) and isinstance(right, _Object):
        return _merged(left, right)
    if isinstance(left, _List) and isinstance(right, _List):
        left.items += right.items
    elif type(left) is not type(right):
        names = {Scalar: "text", _Object: "an object", _List: "a list"}
        raise ConfigError(
            f"{names[type(right)]} cannot be joined to {names[type(left)]}",
            at=right.at,
            fix="put a comma or a line break between two values, or double quotes around one that holds brackets",
        )
    return left


def _named_plugin(options: _Value | None, plugin: PluginBlock) -> _Object | None:
    if options is None:
        return None
    if not isinstance(options, _Object):
        raise ConfigError(
            "this section holds only plugins, each a name and a block of options",
            at=plugin.at,
            fix="move the option inside a plugin's braces, as in Console { }",
        )
    options.members.setdefault("plugin_name", _literal(plugin.name, plugin.at))
    options.at = plugin.at
    return options
