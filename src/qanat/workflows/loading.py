"""Reads workflow files, with everything that they refer to. One fault anywhere refuses them all."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from qanat.jobfile.decoding import SAVE_AS_UTF8
from qanat.jobfile.tree import Kind, ListNode, Node, ObjectNode, Scalar, is_null
from qanat.jobfile.yaml_tree import parse_yaml, read_text
from qanat.model.confinement import Confinement
from qanat.model.errors import ConfigError, Location
from qanat.model.json import Json
from qanat.model.masking import sounds_secret
from qanat.model.suggestions import suggest
from qanat.workflows.checking import MAX_STORED_BYTES, check_together, checked
from qanat.workflows.definition import DEFAULT_GROUP, DEFAULT_PROJECT, DEFAULT_ZONE, Bundle
from qanat.workflows.exports.converting import Draft, drafts_of
from qanat.workflows.exports.reading import Exported, is_export, read_export
from qanat.workflows.exports.references import References
from qanat.workflows.fields import PARAMETER_KEYS, Unquoted
from qanat.workflows.findings import Findings, Place
from qanat.workflows.jobs import file_name
from qanat.workflows.load_forms import IN_TEXT, WHOLE_FILE
from qanat.workflows.steps import KeyPath

MAX_FILE_BYTES = 16 * 2**20
MAX_EXPORT_BYTES = 64 * 2**20
MAX_VALUES = 500_000
_MAX_DEPTH = 16
_SUFFIXES = (".yaml", ".yml")
_SDK_SETTINGS = {
    "WORKFLOW_PROJECT": DEFAULT_PROJECT,
    "WORKFLOW_TIME_ZONE": DEFAULT_ZONE,
    "WORKFLOW_WORKER_GROUP": DEFAULT_GROUP,
    "WORKFLOW_USER": "userPythonGateway",
    "WORKFLOW_RELEASE_STATE": "online",
    "WORKFLOW_WARNING_TYPE": "NONE",
    "WORKFLOW_EXECUTION_TYPE": "parallel",
}


@dataclass(frozen=True)
class Loaded:
    bundles: list[Bundle]
    """A workflow that another refers to comes before it."""
    warnings: list[str]


def load_files(paths: Sequence[Path], project: str | None = None, names: Mapping[str, str] | None = None) -> Loaded:
    """`project` is for workflows that name none, and `names` for the numbers in exported files."""
    loader = _Loader(project)
    exports: list[Exported] = []
    for path in _files_among(paths):
        try:
            if is_export(text := read_text(path, MAX_EXPORT_BYTES)):
                exports += read_export(text, path)
            else:
                loader.load_yaml(path, text if len(text) <= MAX_FILE_BYTES else read_text(path, MAX_FILE_BYTES))
        except ConfigError as error:
            loader.findings.faults.append(error)
    references = References(exports, names or {}, loader.project)
    for draft in drafts_of(exports, references, loader.findings):
        loader.add(draft, {})
    loader.findings.faults += references.unnamed()
    return loader.result()


def load_document(document: Json, at: str) -> Loaded:
    """Of a workflow that a command has made. Its files are looked for in the current folder."""
    loader = _Loader(None)
    loader.add(Draft(document, Path(), lambda _: at), {})
    return loader.result()


def _files_among(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif found := sorted(each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES):
            yield from found
        else:
            raise ConfigError(
                "this folder holds no .yaml file", at=str(path), fix="name the files themselves, as in exports/*.json"
            )


class _Loader:
    def __init__(self, project: str | None) -> None:
        self.findings = Findings()
        self._settings = {key: os.environ.get(f"PYDS_{key}", default) for key, default in _SDK_SETTINGS.items()}
        self.project = self._settings["WORKFLOW_PROJECT"] = project or self._settings["WORKFLOW_PROJECT"]
        self._placed: list[tuple[Bundle, Place]] = []
        self._names: dict[Path, str] = {}
        self._depth = 0

    def result(self) -> Loaded:
        check_together(self._placed)
        self.findings.refuse_if_faulty()
        return Loaded([bundle for bundle, _ in self._placed], self.findings.warnings)

    def load_yaml(self, path: Path, text: str | None = None) -> str:
        """Its workflow's name. Each file is loaded once, however many refer to it."""
        if (key := path.resolve()) not in self._names:
            text = read_text(path, MAX_FILE_BYTES) if text is None else text
            most_values = min(MAX_VALUES, 20_000 + 10 * len(text))  # A small file of aliases is refused at once.
            root = parse_yaml(text, str(path), most_values, tells_kinds=True)
            expander = _Expander(self, path.parent)
            name = _node_at(root, ("workflow", "name"))
            self._names[key] = ""
            self._names[key] = expander.plain(name) if isinstance(name, Scalar) else ""
            document = expander.plain(root)
            if isinstance(settings := document.get("workflow"), dict):
                settings.setdefault("project", self.project)
                if "schedule" in settings and "timezone" not in settings:
                    cause = f"this schedule names no timezone, so it follows the SDK's default, {DEFAULT_ZONE}"
                    self.findings.warn(cause, _location_of(root, ("workflow", "schedule")), "add timezone")
            self.add(Draft(document, path.parent, partial(_location_of, root)), expander.secrets)
        return self._names[key]

    def add(self, draft: Draft, secrets: dict[str, str]) -> None:
        place, inline = Place(self.findings, draft.locate), _take_inline_resources(draft.document)

        def fetch(name: str) -> bytes | None:
            return inline[name] if name in inline else _content_of(name, draft.folder, place)

        if bundle := checked(draft.document, fetch, place, secrets.values()):
            self._placed.append((replace(bundle, inline_files=frozenset(inline), secret_variables=secrets), place))

    def referred_to(self, path: Path) -> str:
        if self._depth >= _MAX_DEPTH:
            raise ConfigError(f"files refer to each other more than {_MAX_DEPTH} deep", fix="write the name itself")
        self._depth += 1
        try:
            return self.load_yaml(path)
        finally:
            self._depth -= 1

    def setting(self, key: str) -> str:
        name = key.upper().removeprefix("DEFAULT.").replace(".", "_")
        if name not in self._settings:
            raise ConfigError(f"there is no setting CONFIG.{key}", fix=suggest(name, list(self._settings)))
        return self._settings[name]


class _Expander:
    """One file's tree as plain values, with what the SDK expands as it loads."""

    def __init__(self, loader: _Loader, folder: Path) -> None:
        self._loader = loader
        self._folder = folder
        self._characters = 0
        self.secrets: dict[str, str] = {}

    def plain(self, node: Node, is_parameters: bool = False) -> Json:
        match node:
            case ObjectNode():  # An empty key is an absent one, unless it declares a parameter.
                members = ((key, member.value) for key, member in node.members.items())
                return {
                    key: self.plain(value, key in PARAMETER_KEYS)
                    for key, value in members
                    if is_parameters or not is_null(value)
                }
            case ListNode():
                return [self.plain(item) for item in node.items]
            case Scalar(kind=Kind.NULL):
                return None
            case Scalar(kind=Kind.TEXT):
                return self._expanded(node)
        return Unquoted(node.text)

    def _expanded(self, node: Scalar) -> str:
        try:
            text = node.text
            if whole := WHOLE_FILE.fullmatch(text):
                text = text.replace("$", "", 1) if whole["escapes"] else self._text_of(whole["file"])
            text = IN_TEXT.sub(self._value_of, text)
        except ConfigError as error:
            self._loader.findings.faults.append(ConfigError(str(error), at=node.at))
            return node.text
        self._characters += len(text)
        if self._characters > MAX_STORED_BYTES:
            cause = f"the workflow grows past the limit of {MAX_STORED_BYTES:,} characters here"
            raise ConfigError(cause, at=node.at, fix="make large texts resource files")
        return text

    def _path_of(self, name: str) -> Path:
        return Path(name) if os.path.exists(name) else self._folder / name  # noqa: PTH110 - it never raises.

    def _text_of(self, name: str) -> str:
        Confinement.from_environment().require_path((path := self._path_of(name)).absolute())
        text = read_text(path, MAX_FILE_BYTES)
        if re.search("[\ud800-\udfff]", text):
            raise ConfigError("this file is not UTF-8", at=str(path), fix=SAVE_AS_UTF8)
        return text

    def _value_of(self, found: re.Match[str]) -> str:
        if found["escape"]:
            return found[0][1:]
        if found["config"]:
            return self._loader.setting(found["config"])
        if found["workflow"]:
            return self._loader.referred_to(self._path_of(found["workflow"]))
        Confinement.from_environment().require_variable(found["env"])
        if (value := os.environ.get(found["env"])) and sounds_secret(found["env"]):
            self.secrets[found["env"]] = value
        return f"${found['env']}" if value is None else value


def _take_inline_resources(document: Json) -> dict[str, bytes]:
    """Leaves only the name of each that brings its content."""
    settings, contents = document.get("workflow"), {}
    listed = settings.get("resource_list") if isinstance(settings, dict) else None
    for number, entry in enumerate(listed if isinstance(listed, list) else ()):
        match entry:
            case {"name": str(name), "content": str(content)} if listed:
                listed[number], contents[file_name(name.lstrip("/"))] = name, content.encode(errors="surrogateescape")
    return contents


def _content_of(name: str, folder: Path, place: Place) -> bytes | None:
    """DolphinScheduler's names start at the root of its own resources, so a leading slash may mean the folder."""
    for path in (folder / name.lstrip("/"), Path(name)):
        try:
            if path.is_file():
                with path.open("rb") as file:
                    return file.read(MAX_STORED_BYTES + 1)
        except OSError as error:
            place.fault(f"cannot read {path}: {error.strerror}")
    return None


def _node_at(node: Node, path: KeyPath) -> Node:
    """Or the last one on the way there."""
    for step in path:
        if isinstance(node, ObjectNode) and step in node.members:
            node = node.members[str(step)].value
        elif isinstance(node, ListNode) and isinstance(step, int) and step < len(node.items):
            node = node.items[step]
        else:
            break
    return node


def _location_of(root: Node, path: KeyPath) -> Location:
    return _node_at(root, path).at
