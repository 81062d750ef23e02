"""Reads a YAML file into a located tree. Values stay the text that was written, so `007` and `yes` can be passwords."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from qanat.jobfile.decoding import SAVE_AS_UTF8, decode, normalize
from qanat.jobfile.tree import Kind, ListNode, Member, Node, ObjectNode, Scalar, is_null
from qanat.model.errors import ConfigError, Location

MAX_FILE_BYTES = 256 * 1024
MAX_NESTING = 32
MAX_VALUES = 50_000
MAX_EXPANDED_CHARACTERS = 64 * 1024 * 1024

QUOTE_IT = "put the value in single quotes"
_CORE_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {"map", "seq", "str", "int", "float", "bool", "null", "timestamp", "merge", "value"}
_KINDS = {"int": Kind.NUMBER, "float": Kind.NUMBER, "bool": Kind.BOOLEAN}
_UNDECODED = re.compile("[\ud800-\udfff]")
_QUOTED_INPUT = re.compile(r"""(?:,? but found|(?<=character)|(?<=alias)|(?<=handle)|(?<=anchor)) ['"].*""")
_PASTED = (
    (re.compile(r" *+[\w.-]++:[\u00a0\u3000]"), "a no-break or wide space follows this key", "use a plain space"),
    (re.compile(r" *+[\w.-]++\uff1a"), "this key ends in a full-width colon", "use a plain colon and a space"),
    (re.compile("`(?=``)"), "this is a Markdown fence", "remove the lines of backticks"),
)
_READ_OTHERWISE_BY_LIBYAML = re.compile("[\t\ufeff]|[|>][-+0-9]*#")
_BLANK_REST = re.compile(r"[ \t]*+[#\n\0]")


def read_yaml(path: Path) -> ObjectNode:
    return parse_yaml(read_text(path, MAX_FILE_BYTES), str(path))


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        fix = "name a file that you may read"
        raise ConfigError(f"cannot read this file: {error.strerror}", at=str(path), fix=fix) from None
    if len(data) > max_bytes:
        cause = f"the file is larger than the limit of {max_bytes // 1024:,} KiB"
        raise ConfigError(cause, at=str(path), fix="check that this is the right file")
    return normalize(decode(data, str(path)), str(path))


def parse_yaml(text: str, file: str, max_values: int = MAX_VALUES, *, tells_kinds: bool = False) -> ObjectNode:
    """With `tells_kinds`, unquoted numbers and booleans are marked as such. They too keep their text."""
    composer, expander = _Composer(text, file), _Expander(file, max_values, _KINDS if tells_kinds else {})
    try:
        nodes = _composed_by_libyaml(text) or composer.documents()
        documents = [document for document in map(expander.expand, nodes) if not is_null(document)]
    except yaml.MarkedYAMLError as error:
        raise _pasted(text, file) or _malformed(error, file) from None
    except (ValueError, OverflowError):  # PyYAML lets these through for an escape past Unicode's end.
        raise ConfigError("this escape names no character", at=composer.here(), fix=QUOTE_IT) from None
    if len(documents) > 1:
        raise ConfigError("a second document starts here", at=documents[1].at, fix="remove the --- above this line")
    root = documents[0] if documents else ObjectNode({}, Location(file, 1, 1))
    if not isinstance(root, ObjectNode):
        raise ConfigError("this file holds no keys", at=root.at, fix="write lines of the form key: value")
    return root


def shown(key: str) -> str:
    """In `password:secret`, which lacks a space, the value has become part of the key."""
    return re.sub(r"(?s)([:=\s\uff1a]).+", r"\1...", key)[:100]


def _location(mark: yaml.Mark, file: str) -> Location:
    return Location(file, mark.line + 1, mark.column + 1)


def _malformed(error: yaml.MarkedYAMLError, file: str) -> ConfigError:
    """PyYAML's own message quotes the line, and that may hold a password."""
    is_left_open = error.context in ("while scanning a simple key", "while scanning a quoted scalar")
    mark = (error.context_mark if is_left_open else None) or error.problem_mark
    words = ", ".join(_QUOTED_INPUT.sub("", part) for part in (error.context, error.problem) if part)
    fix = "check the indentation here and above, put a space after each key's colon, and quote values that hold signs"
    return ConfigError(f"this is not valid YAML: {words}", at=_location(mark, file) if mark else file, fix=fix)


def _pasted(text: str, file: str) -> ConfigError | None:
    """What web pages and input methods leave behind, which looks right and trips the parser some lines later."""
    for number, line in enumerate(text.split("\n"), 1):
        for pattern, cause, fix in _PASTED:
            if found := pattern.match(line):
                return ConfigError(cause, at=Location(file, number, found.end()), fix=fix)
    return None


def _require_shallow(depth: int, at: Location) -> None:
    if depth > MAX_NESTING:
        fix = "look for brackets that are never closed, or an alias inside its own anchor"
        raise ConfigError(f"values nest deeper than the limit of {MAX_NESTING} here", at=at, fix=fix)


def _composed_by_libyaml(text: str) -> list[yaml.Node] | None:
    """Several times as fast. None leaves the text to `_Composer`, which also says better what is wrong."""
    try:
        return list(yaml.compose_all(text, yaml.CSafeLoader)) if _suits_libyaml(text) else None
    except (yaml.YAMLError, ValueError):
        return None


def _suits_libyaml(text: str) -> bool:
    """Its composer recurses in C, with no limit. And it reads tabs, tags and some values in brackets otherwise."""
    if not yaml.__with_libyaml__ or _READ_OTHERWISE_BY_LIBYAML.search(text):
        return False
    in_brackets = [False]
    for event in yaml.parse(text, yaml.CSafeLoader):
        if len(in_brackets) > MAX_NESTING or getattr(event, "tag", None):
            return False
        if isinstance(event, yaml.CollectionStartEvent):
            in_brackets.append(bool(event.flow_style))
        elif isinstance(event, yaml.CollectionEndEvent):
            in_brackets.pop()
        elif in_brackets[-1] and isinstance(event, yaml.ScalarEvent) and _is_doubtful(event):
            return False
    return True


def _is_doubtful(scalar: yaml.ScalarEvent) -> bool:
    return not scalar.style and (not scalar.value or "?" in scalar.value)


class _Composer(yaml.SafeLoader):
    def __init__(self, text: str, file: str) -> None:
        super().__init__(text)
        self._file = file
        self._depth = 0

    def documents(self) -> Iterator[yaml.Node]:
        while self.check_node() and (node := self.get_node()):
            yield node

    def check_printable(self, data: str) -> None:
        """A comment may be in any encoding. Keys and values are checked as they are expanded."""

    def scan_to_next_token(self) -> None:
        """YAML forbids tabs only in indentation, while PyYAML takes none."""
        super().scan_to_next_token()
        while self.peek() == "\t":
            is_indentation = (
                not self.flow_level and self.buffer[self.pointer - self.column : self.pointer + 1].isspace()
            )
            if is_indentation and not _BLANK_REST.match(self.buffer, self.pointer):
                raise ConfigError("this line is indented with a tab", at=self.here(), fix="indent with spaces")
            while self.peek() in " \t":
                self.forward()
            super().scan_to_next_token()

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._depth += 1
        _require_shallow(self._depth, self.here())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def here(self) -> Location:
        return Location(self._file, self.line + 1, self.column + 1)


class _Expander:
    """Copies what aliases stand for, and counts as it goes."""

    def __init__(self, file: str, max_values: int, kinds: dict[str, Kind]) -> None:
        self._file = file
        self._max_values = max_values
        self._kinds = {"null": Kind.NULL, **kinds}
        self._count = self._characters = 0

    def expand(self, node: yaml.Node, depth: int = 0) -> Node:
        at = _location(node.start_mark, self._file)
        _require_shallow(depth, at)
        self._count += 1
        if self._count > self._max_values:
            raise _too_much(at, f"{self._max_values:,} values")
        if node.tag.removeprefix(_CORE_TAG) not in _PLAIN_TAGS:
            raise ConfigError("YAML reads a value that starts with ! as a tag", at=at, fix=QUOTE_IT)
        if isinstance(node, yaml.MappingNode):
            return ObjectNode(self._members(node, depth + 1), at)
        if isinstance(node, yaml.SequenceNode):
            return ListNode(tuple(self.expand(item, depth + 1) for item in node.value), at)
        self._characters += len(node.value)
        if self._characters > MAX_EXPANDED_CHARACTERS:
            raise _too_much(at, f"{MAX_EXPANDED_CHARACTERS:,} characters")
        if not node.value.isascii() and _UNDECODED.search(node.value):
            raise ConfigError("this text is not UTF-8", at=at, fix=SAVE_AS_UTF8)
        return Scalar(self._kinds.get(node.tag.removeprefix(_CORE_TAG), Kind.TEXT), node.value, at)

    def _members(self, mapping: yaml.MappingNode, depth: int) -> dict[str, Member]:
        sources: list[ObjectNode] = []
        own: dict[str, Member] = {}
        for key_node, value_node in mapping.value:
            key, value = _as_key(self.expand(key_node, depth)), self.expand(value_node, depth)
            if key_node.tag == f"{_CORE_TAG}merge":
                for source in value.items if isinstance(value, ListNode) else (value,):
                    if not isinstance(source, ObjectNode):
                        raise ConfigError("<< merges only keys", at=key.at, fix="write <<: *anchor")
                    sources.append(source)
            elif key.text in own:
                raise set_twice(key.text, own[key.text], key.at)
            else:
                own[key.text] = Member(key.at, value)
        return {key: member for source in reversed(sources) for key, member in source.members.items()} | own


def _too_much(at: Location, limit: str) -> ConfigError:
    fix = "look for aliases that multiply each other"
    return ConfigError(f"the file grows past the limit of {limit} here", at=at, fix=fix)


def _as_key(node: Node) -> Scalar:
    if not isinstance(node, Scalar):
        raise ConfigError("a key must be plain text", at=node.at, fix=f"if this is a value, {QUOTE_IT}")
    if node.text[:1].isspace():
        raise ConfigError("this line is indented with a no-break or wide space", at=node.at, fix="use plain spaces")
    return node


def set_twice(key: str, first: Member, at: Location) -> ConfigError:
    return ConfigError(
        f"{shown(key)} is also set on line {first.key_at.line}", at=at, fix="merge the two, or remove one"
    )
