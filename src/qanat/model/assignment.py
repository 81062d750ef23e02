"""What a claimed attempt is given: all that it needs, so that it never opens the store."""

from __future__ import annotations

from dataclasses import dataclass, field

from qanat.model.json import Json
from qanat.model.progress import Checkpoint
from qanat.model.records import AttemptId, Phase, RunKind
from qanat.model.references import Supplies


@dataclass(frozen=True)
class Assignment:
    attempt: AttemptId
    job_id: int
    phase: Phase
    is_settling: bool
    plan: Json = field(repr=False)
    prepared: Json
    """None until the pipeline has prepared."""
    checkpoint: Checkpoint
    kind: RunKind = RunKind.JOB
    """The plan of a step is a `StepOrder`."""
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    """A step's resources."""
    checkpoints: dict[int, Checkpoint] = field(default_factory=dict)
    """By task: those of the whole pipeline for a task that follows or finishes, and otherwise its own."""
    supplies: Supplies | None = None
    """The connections and stored secrets that its pipeline or step names, as they are now."""
    obstacle: str | None = None
    """Why this node cannot open its plan or those secrets. Nothing else may then be relied on."""
