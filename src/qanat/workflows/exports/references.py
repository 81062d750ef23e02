"""An export knows other things only by number. Names come from the files themselves, or from the user."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from qanat.model.errors import ConfigError, Location
from qanat.workflows.exports.reading import Exported

KINDS = ("connection", "environment", "pool", "channel", "project", "workflow", "step")
_NONE = (None, "0", "-1")


class References:
    def __init__(self, exports: Sequence[Exported], names: Mapping[str, str], project: str) -> None:
        """The keys of `names` are written `kind:number`."""
        self._names: dict[str, str] = {}
        for export in exports:
            definition = export.definition
            self._names[f"project:{definition.text('projectCode')}"] = definition.text("projectName") or project
            self._names[f"workflow:{definition.text('code')}"] = definition.text("name") or ""
            self._names |= {f"step:{task.text('code')}": task.text("name") or "" for task in export.tasks}
        self._names |= names
        self._unnamed: dict[str, Location] = {}

    def name(self, kind: str, number: str | None, at: Location) -> str | None:
        """One that has no name yet is noted, and stands in as its kind and number."""
        key = f"{kind}:{number}"
        if number in _NONE and (kind != "project" or key not in self._names):
            return None
        if key not in self._names:
            self._unnamed.setdefault(key, at)
        return self._names.get(key, key)

    def unnamed(self) -> list[ConfigError]:
        return [
            ConfigError(
                f"the {_CALLED.get(kind, kind)} {number} needs a name", at=at, fix=f"add --reference {key}=NAME"
            )
            for key, at in self._unnamed.items()
            for kind, _, number in [key.partition(":")]
        ]


_CALLED = {"connection": "datasource", "pool": "task group", "channel": "alert group", "step": "task"}
