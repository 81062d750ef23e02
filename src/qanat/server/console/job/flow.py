"""A job's sources, transforms and sinks as a graph. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from qanat.model.progress import Counts
from qanat.model.quantities import counted
from qanat.model.records import Task, TaskState
from qanat.plan.model import Pipeline, Plan, Plugin, Role
from qanat.server.console.drawing.graph import Drawing, Node, draw
from qanat.server.console.job.heading import total_of

_TONES = {
    TaskState.FAILED: "bad",
    TaskState.RUNNING: "busy",
    TaskState.WAITING: "warn",
    TaskState.STOPPED: "idle",
    TaskState.DONE: "good",
}
"""A pipeline is in the first of these states that any of its tasks is in."""


def flow_of(plan: Plan, tasks: Sequence[Task], counts: Counts) -> Drawing | None:
    states: dict[int, set[TaskState]] = {pipeline.number: set() for pipeline in plan.pipelines}
    for task in tasks:
        states[task.pipeline].add(task.state)

    def node(pipeline: Pipeline, plugin: Plugin) -> Node:
        state = _foremost(states[pipeline.number])
        words = [] if plugin.role is Role.TRANSFORM else [counted(total_of(counts, plugin.id).rows, "row")]
        if plugin.role is Role.SOURCE:
            words.append(state.lower())
        is_numbered = plugin.role is Role.SOURCE and len(plan.pipelines) > 1
        label = f"{pipeline.number}: {plugin.label}" if is_numbered else plugin.label
        return Node(label, " · ".join(words), _TONES[state])

    nodes = {plugin.id: node(pipeline, plugin) for pipeline in plan.pipelines for plugin in pipeline.plugins}
    return draw(nodes, ((feeder, plugin.id) for plugin in plan.plugins for feeder in plugin.inputs))


def _foremost(states: Iterable[TaskState]) -> TaskState:
    return min(states, key=list(_TONES).index, default=TaskState.WAITING)
