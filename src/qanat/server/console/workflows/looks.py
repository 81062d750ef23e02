"""How states look. Each has a mark, so that colour is never the only signal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from qanat.model.records import RunState
from qanat.model.workflows import StepState
from qanat.server.console.drawing.graph import MOST_NODES, Drawing, Node, draw
from qanat.workflows.definition import Definition


class Look(NamedTuple):
    words: str
    tone: str
    mark: str


_GROUPS = {
    ("good", "✓"): (StepState.SUCCEEDED, RunState.FINISHED),
    ("good", "F"): (StepState.FORCED,),
    ("bad", "✕"): (StepState.FAILED,),
    ("busy", "▸"): (StepState.RUNNING, StepState.READY),
    ("warn", "…"): (StepState.DELAYED, StepState.QUEUED, StepState.WATCHING, RunState.PENDING),
    ("warn", "‖"): (StepState.PAUSED,),
    ("idle", "■"): (StepState.STOPPED, RunState.CANCELED),
    ("idle", "»"): (StepState.SKIPPED,),
    ("idle", "-"): (StepState.NOT_RUN,),
    ("idle", "·"): (StepState.WAITING,),
}
LOOKS: Mapping[str, Look] = {
    state: Look(state.replace("_", " ").capitalize(), *look) for look, states in _GROUPS.items() for state in states
}


def graph_of(definition: Definition, shown: Mapping[str, tuple[StepState, str]]) -> Drawing | None:
    """`shown` has the states and links of steps, by name. The others show their type."""
    if len(definition.tasks) > MOST_NODES:
        return None

    def node(name: str, kind: str) -> Node:
        if name not in shown:
            return Node(name, kind)
        state, url = shown[name]
        return Node(name, LOOKS[state].words, LOOKS[state].tone, url)

    nodes = {number: node(step.name, step.task_type) for number, step in enumerate(definition.tasks, 1)}
    return draw(nodes, ((earlier, later) for later, before in definition.graph.before.items() for earlier in before))
