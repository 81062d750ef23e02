"""A job as someone types it. It reaches neither this machine's files nor its environment, and no database is opened."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from qanat.jobfile.reading import Format, read_job_text
from qanat.jobfile.tree import ListNode, Node, ObjectNode, Scalar
from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.model.masking import MASK, Masker, secret_variables, sounds_secret
from qanat.plan.differences import differences_in
from qanat.plan.env import overridden
from qanat.plan.locating import located
from qanat.plan.model import Plan
from qanat.plan.needs import require_own_name
from qanat.plan.planner import plan_job
from qanat.plan.stored import plan_from_json
from qanat.runtime.collecting import diverting_warnings
from qanat.service.answers import named_run
from qanat.service.checking import Findings, check_offline
from qanat.service.job_text import masked_text
from qanat.service.masked import masking_errors
from qanat.store.opening import Store

FILE = "job"
"""What places in the text are said to be in."""
_MOST_VARIABLES = 1000
_PRIORITY = re.compile(r"[+-]?[0-9]{1,18}")
_MASK_IN_A_URL = re.compile(rf":{re.escape(MASK)}@|[?&;][\w.-]{{1,60}}={re.escape(MASK)}")


@dataclass(frozen=True)
class Draft:
    text: str = field(repr=False)
    format: str = Format.HOCON
    variables: str = field(default="", repr=False)
    """One `name=value` a line."""
    name: str = ""
    priority: str = ""


@dataclass(frozen=True)
class Review:
    plan: Plan
    findings: Findings
    warnings: list[str]
    mask: Masker
    """For whatever else is shown of the plan."""


def draft_of_job(store: Store, job_id: int) -> Draft:
    return Draft(masked_text(plan_from_json(store.runs.plan(named_run(store, job_id).id))))


def review(draft: Draft, connections: Mapping[str, Json]) -> Review:
    """What `qanat check` finds. `connections` are all that there are. Secrets are masked, in errors too."""
    variables = _variables(draft.variables)
    secrets = secret_variables(variables.items())
    with masking_errors(secrets):
        document = read_job_text(draft.text, variables, format=_format(draft.format), name=FILE)
        plan = overridden(plan_job(document), name=draft.name.strip() or None, priority=_priority(draft.priority))
    secrets += plan.secrets
    warnings = _check_masks(document.root, plan.secrets)
    with masking_errors(secrets), diverting_warnings(warnings.append):
        require_own_name(plan.settings)
        plan = located(plan, connections)
        findings = check_offline(plan, wants_tables=True)
        warnings += (f"{at}: differs from SeaTunnel: {each.how}" for each, at in differences_in(plan).items())
    mask = Masker(secrets)
    told = list(map(mask, dict.fromkeys((*plan.warnings, *warnings))))
    return Review(plan, findings, told, mask)


def _format(text: str) -> Format:
    try:
        return Format(text)
    except ValueError:
        raise ConfigError("there is no such format", at="Format", fix=f"choose one of {', '.join(Format)}") from None


def _priority(text: str) -> int | None:
    if text.strip() and not _PRIORITY.fullmatch(text.strip()):
        raise ConfigError("this is not a whole number", at="Priority", fix="write one such as 5, or leave it empty")
    return int(text) if text.strip() else None


def _variables(text: str) -> dict[str, str]:
    """A wrong line is not quoted, since it may be the rest of a password."""
    if text.count("\n") > _MOST_VARIABLES:
        raise ConfigError(f"there are more lines than the limit of {_MOST_VARIABLES:,}", at="Variables")
    variables = {}
    for number, line in enumerate(text.split("\n"), 1):
        name, equals, value = map(str.strip, line.partition("="))
        if name and equals:
            variables[name] = value
        elif line.strip():
            raise ConfigError("this is not name=value", at=f"Variables, line {number}", fix="write one on each line")
    return variables


def _check_masks(root: ObjectNode, secrets: Sequence[str]) -> list[str]:
    """Refuses a password that was masked for showing. Elsewhere stars may be meant, so they are only warned of."""
    masked = list(_masked_values(root, ""))
    passwords = [
        (key, value)
        for key, value in masked
        if value.text in secrets or sounds_secret(key) or _MASK_IN_A_URL.search(value.text)
    ]
    for key, value in passwords or (masked if any(MASK in secret for secret in secrets) else ()):
        cause = f"{key} holds {MASK}, which only stands for a secret that is not shown"
        raise ConfigError(cause, at=value.at, fix="type the secret itself, or name a connection or a stored secret")
    return [f"{value.at}: {key} holds {MASK}; if a secret was masked here, type it again" for key, value in masked]


def _masked_values(node: Node, key: str) -> Iterator[tuple[str, Scalar]]:
    if isinstance(node, ObjectNode):
        for name, member in node.members.items():
            yield from _masked_values(member.value, name)
    elif isinstance(node, ListNode):
        for item in node.items:
            yield from _masked_values(item, key)
    elif MASK in node.text:
        yield key, node
