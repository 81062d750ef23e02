"""The `env` section."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, ClassVar, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from qanat.connectors.local_paths import LocalPath
from qanat.connectors.options import OptionError, Options
from qanat.jobfile.tree import ObjectNode, to_plain
from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.model.masking import MASK, sounds_secret
from qanat.model.needs import Policy
from qanat.model.records import DEFAULT_JOB_NAME
from qanat.plan.model import Overlap, Plan, Settings, Verification

MAX_PARALLELISM = 4096
MAX_PRIORITY = 1_000_000
MAX_NAME_CHARACTERS = 1000

Parallelism = Annotated[int, Field(ge=1, le=MAX_PARALLELISM)]

_OTHER_ENGINES = ("spark", "flink", "execution")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SECRET_IN_TEXT = re.compile(
    r"((?:password|passwd|pwd|secret|token)\d?=)[^&;]*|(//[^:/@?]*:)[^/?]*(?=@)", re.IGNORECASE
)
_DURATION = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?) *([a-z]*)")
_MILLISECONDS_IN = {
    **dict.fromkeys(("", "ms", "millisecond", "milliseconds"), 1),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1000),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60_000),
    **dict.fromkeys(("h", "hour", "hours"), 3_600_000),
    **dict.fromkeys(("d", "day", "days"), 86_400_000),
}
# Deadlines are added to the clock and given to the system's timers, and neither takes any number.
_LONGEST_MS = 100 * 365 * _MILLISECONDS_IN["d"]


class JobMode(StrEnum):
    BATCH = "BATCH"
    STREAMING = "STREAMING"


class EnvOptions(Options):
    """Settings for the whole job. Keys that start with `spark.`, `flink.` or `execution.` are ignored."""

    name: str = Field(DEFAULT_JOB_NAME, alias="job.name", description="The name shown in listings and logs.")
    mode: JobMode = Field(JobMode.BATCH, alias="job.mode", description="Only STREAMING allows a source without end.")
    parallelism: Parallelism = Field(1, description="Readers for each source that does not set its own.")
    checkpoint_interval_ms: int | None = Field(
        None, alias="checkpoint.interval", gt=0, description="Milliseconds between checkpoints."
    )
    checkpoint_timeout_ms: int | None = Field(
        None, alias="checkpoint.timeout", gt=0, description="Milliseconds that one checkpoint may take."
    )
    retry_times: int = Field(
        3, alias="job.retry.times", ge=0, lt=2**31, description="Further tries after a failure that may pass."
    )
    retry_interval_seconds: int = Field(
        3, alias="job.retry.interval.seconds", ge=0, lt=2**31, description="Seconds to wait before each of them."
    )
    stall_timeout: int | str = Field(
        "30m",
        alias="job.stall.timeout",
        description="How long a task may make no progress before it is killed: milliseconds, or a number with "
        "one of the units `ms`, `s`, `m`, `h` and `d`. SeaTunnel does not have this option.",
    )
    rows_per_second: int | None = Field(
        None, alias="read_limit.rows_per_second", gt=0, lt=2**63, description="The most rows a second, for each reader."
    )
    bytes_per_second: int | None = Field(
        None, alias="read_limit.bytes_per_second", gt=0, lt=2**63, description="The same limit in bytes."
    )
    tag_filter: dict[str, str] = Field({}, description="Run only on workers that carry all of these tags.")
    priority: int = Field(
        0,
        alias="job.priority",
        ge=-MAX_PRIORITY,
        le=MAX_PRIORITY,
        description="In a server's queue, higher goes first. SeaTunnel does not have this option.",
    )
    overlap: Overlap = Field(
        Overlap.ALLOW, alias="job.overlap", description="What to do while another job of this name has not ended."
    )
    resumes_failed_run: bool = Field(
        False,
        alias="job.resume_failed",
        description="If the last job of this name did not finish, go on from its checkpoints.",
    )
    skips_failed_tables: bool = Field(
        False,
        alias="job.skip_failed_tables",
        description="Give up a table that fails, and go on with the others. The job still ends as FAILED.",
    )
    verification: Verification = Field(
        Verification.NEVER,
        alias="job.verify",
        description="Compare the targets with the sources, and fail if they differ: `after` the copy, or `only` "
        "that. `repair` copies nothing but what differs.",
    )
    rejects_table: str | None = Field(
        None, alias="rejects.table", min_length=1, description="Set bad rows aside in this table, beside the targets."
    )
    rejects_path: LocalPath | None = Field(
        None, alias="rejects.path", min_length=1, description="Or in this folder, as lines of JSON."
    )
    rejects_limit: int = Field(
        Settings.rejects_limit, alias="rejects.limit", ge=0, lt=2**63, description="One bad row more fails the job."
    )
    shade_identifier: str | None = Field(
        None, alias="shade.identifier", description="`base64`, if the file's credentials are encoded."
    )
    shade_options: list[str] = Field([], alias="shade.options", description="More options that are encoded.")

    without_effect: ClassVar[dict[str, str]] = {
        "jars": "Qanat runs no Java.",
        "custom_parameters": "No connector reads them.",
        "savemode.execute.location": "Save modes always run on a worker, before the first row moves.",
        "sink.flush.interval": "Sinks flush at every checkpoint.",
    }

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if _CONTROL_CHARACTER.search(name):
            raise OptionError("job.name holds a line break or another control character", fix="remove it")
        if len(name) > MAX_NAME_CHARACTERS:
            raise OptionError(f"job.name is longer than {MAX_NAME_CHARACTERS:,} characters", fix="shorten it")
        return name or DEFAULT_JOB_NAME

    @field_validator("stall_timeout")
    @classmethod
    def _check_duration(cls, duration: int | str) -> int | str:
        _milliseconds(duration)
        return duration

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.rejects_table and self.rejects_path:
            raise OptionError("bad rows go to a table or to a folder", "rejects.path", fix="remove one of the two")
        if "rejects_limit" in self.model_fields_set and not (self.rejects_table or self.rejects_path):
            raise OptionError("bad rows have nowhere to go", "rejects.limit", fix="set rejects.table or rejects.path")
        if self.resumes_failed_run and self.skips_failed_tables and self.mode is JobMode.BATCH:
            cause = "a batch job that gives up a table cannot be resumed, so job.resume_failed would never get past it"
            raise OptionError(cause, "job.skip_failed_tables", fix="remove one of the two")
        if self.verification is not Verification.NEVER and self.mode is JobMode.STREAMING:
            raise OptionError("a stream has no end to verify at", "job.verify", fix="run `qanat verify` beside it")
        return self

    def settings(self) -> Settings:
        return Settings(
            name=self.name,
            is_streaming=self.mode is JobMode.STREAMING,
            checkpoint_interval_seconds=self.checkpoint_interval_ms and _seconds(self.checkpoint_interval_ms),
            checkpoint_timeout_seconds=self.checkpoint_timeout_ms and _seconds(self.checkpoint_timeout_ms),
            retry_times=self.retry_times,
            retry_interval_seconds=self.retry_interval_seconds,
            stall_timeout_seconds=_seconds(_milliseconds(self.stall_timeout)),
            rows_per_second=self.rows_per_second,
            bytes_per_second=self.bytes_per_second,
            tag_filter=dict(self.tag_filter),
            priority=self.priority,
            overlap=self.overlap,
            resumes_failed_run=self.resumes_failed_run,
            skips_failed_tables=self.skips_failed_tables,
            verification=self.verification,
            rejects_table=self.rejects_table,
            rejects_path=self.rejects_path,
            rejects_limit=self.rejects_limit,
        )


def overridden(plan: Plan, *, name: str | None = None, priority: int | None = None) -> Plan:
    """What a submission says wins over the job's `env`, and is held to the same rules."""
    if name is None and priority is None:
        return plan
    settings = plan.settings
    asked = {"job.name": name or settings.name, "job.priority": settings.priority if priority is None else priority}
    try:
        env = EnvOptions.model_validate(asked)
    except ValidationError as failure:
        problem = failure.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise ConfigError(cause, at=f"the submission's {problem['loc'][0]}") from None
    return replace(plan, settings=replace(settings, name=env.name, priority=env.priority))


def with_snapshots(plan: Plan, patterns: Sequence[str]) -> Plan:
    return replace(plan, settings=replace(plan.settings, snapshots=tuple(patterns)))


def with_defaults(plan: Plan, policy: Policy) -> Plan:
    own = plan.settings
    # SeaTunnel takes no checkpoints of any other job, so its shipped timeout never fails a long commit there.
    if not (own.is_streaming or own.checkpoint_interval_seconds):
        return plan
    settings = replace(
        own,
        checkpoint_interval_seconds=own.checkpoint_interval_seconds or policy.checkpoint_interval_seconds,
        checkpoint_timeout_seconds=own.checkpoint_timeout_seconds or policy.checkpoint_timeout_seconds,
    )
    return replace(plan, settings=settings)


def shown(env: ObjectNode, mask: Callable[[str], str]) -> dict[str, Json]:
    """Keys that Qanat does not know may hold anything, so those that sound like a secret are masked too."""

    def masked(value: Json, key: str) -> Json:
        if sounds_secret(key):
            return MASK
        if isinstance(value, dict):
            return {name: masked(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [masked(each, key) for each in value]
        return _SECRET_IN_TEXT.sub(rf"\1\2{MASK}", mask(value)) if isinstance(value, str) else value

    return {key: masked(to_plain(member.value), key) for key, member in env.members.items()}


def without_other_engines(env: ObjectNode) -> ObjectNode:
    """SeaTunnel's own engine ignores these too, `execution.parallelism` among them."""
    ours = {key: member for key, member in env.members.items() if key.partition(".")[0] not in _OTHER_ENGINES}
    return ObjectNode(ours, env.at)


def _seconds(milliseconds: int) -> float:
    return min(milliseconds, _LONGEST_MS) / 1000


def _milliseconds(duration: int | str) -> int:
    written = _DURATION.fullmatch(str(duration).strip().lower())
    milliseconds = int(Decimal(written[1]) * _MILLISECONDS_IN.get(written[2], 0)) if written else 0
    if milliseconds <= 0:
        raise OptionError(
            "job.stall.timeout must be a length of time, more than zero",
            fix='write milliseconds, or a number with a unit, such as "30s" or "5m"',
        )
    return milliseconds
