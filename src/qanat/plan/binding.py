"""Reads a block of a job file against an options model, guided only by the model's annotations."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from qanat.connectors.local_paths import trespass_of
from qanat.connectors.options import Options, models_within
from qanat.jobfile.limits import Budget
from qanat.jobfile.tree import Kind, ListNode, Node, ObjectNode, is_null, to_plain
from qanat.jobfile.warnings import Warnings
from qanat.model.confinement import OutOfBounds
from qanat.model.errors import ConfigError, Unsupported
from qanat.model.json import Json
from qanat.model.masking import MASK
from qanat.model.references import Reference
from qanat.model.suggestions import did_you_mean
from qanat.plan import coercion, referring
from qanat.plan.declarations import Shape, alternatives, choices_of, element_of, fields_by_option, shape_of
from qanat.plan.explaining import BAD_OPTION, explain, masked, subject
from qanat.plan.lookup import Lookup, Written, known_keys, look_up
from qanat.plan.model import OptionPath
from qanat.plan.places import Place, Step

OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Bound(Generic[OptionsT]):
    options: OptionsT = field(repr=False)
    values: dict[str, Json] = field(repr=False)
    """What the block sets, with secrets as plain text and references as they are written."""
    secrets: tuple[str, ...] = field(repr=False)
    place: Place = field(repr=False)
    references: dict[OptionPath, Reference] = field(default_factory=dict)


def bind(
    model: type[OptionsT],
    block: ObjectNode,
    owner: str,
    warnings: Warnings,
    budget: Budget,
    other_keys: Collection[str] = (),
) -> Bound[OptionsT]:
    """`owner` names the block in messages: "the Jdbc sink". `other_keys` are read by someone else."""
    binder = _Binder(owner, warnings, budget, other_keys)
    values, place = binder.read_model(model, block, name="")
    references = dict(referring.references_in(values)) if binder.has_references else {}
    values = referring.with_values(values, {path: reference.to_json() for path, reference in references.items()})
    try:
        options = model.model_validate(referring.acceptable(model, values, references))
    except ValidationError as failure:
        raise explain(failure, place, owner, binder.secrets) from None
    models = list(models_within(options))
    secrets = [*binder.secrets, *(secret for _, each in models for secret in each.secrets())]
    if references:
        stand_ins = {MASK, *referring.stand_ins(model, references).values()}
        secrets = [secret for secret in secrets if secret not in stand_ins]
    if trespass := trespass_of(options):
        raise OutOfBounds(masked(trespass.cause, secrets), at=place.follow(trespass.path).at, fix=trespass.fix)
    for path, each in models:
        for warning in each.warnings():
            at = place.follow((*path, *warning.path)).at
            warnings.add(at, masked(warning.cause, secrets), warning.fix and masked(warning.fix, secrets))
    return Bound(options, values, tuple(secrets), place, references)


def refusal_of(refused: Written, model: type[Options], owner: str) -> Unsupported:
    return Unsupported(
        f"{owner} does not support the option {refused.key!r}",
        feature=f"the option {refused.key}",
        at=refused.member.key_at,
        fix=model.unsupported[refused.key],
        code=BAD_OPTION,
    )


class _Binder:
    def __init__(self, owner: str, warnings: Warnings, budget: Budget, other_keys: Collection[str]) -> None:
        self.secrets: list[str] = []
        self.has_references = False
        self._owner = owner
        self._warnings = warnings
        self._other_keys = other_keys
        self._budget = budget

    def read_model(self, model: type[Options], block: ObjectNode, name: str) -> tuple[dict[str, Json], Place]:
        place = Place(block, name, model=model)
        lookup = look_up(model, block)
        self._report_unused(model, lookup, place)
        referring.require_sole_address(model, lookup, self._owner)
        values = {}
        for option, declared in fields_by_option(model).items():
            if written := lookup.options.get(option):
                read = self._read(declared.annotation, written.member.value, place.name_of(written.key))
                values[option], place.children[option] = read
                if isinstance(node := written.member.value, ObjectNode):
                    values[option] = self._with_references(model, option, node, values[option])
        return values, place

    def _with_references(self, model: type[Options], option: str, node: ObjectNode, value: Json) -> Json:
        self._refuse_reference_as_text(node, value, option)
        if not (isinstance(value, dict) and model.stand_in(option, "password")):
            return value
        entries = referring.secret_entries(model, option, node)
        # A map of texts has made one text of whatever is nested deeper.
        within = ((keys, entry) for keys, entry in entries if len(keys) == 1 or isinstance(value[keys[0]], dict))
        value = referring.with_values(value, {keys: self._reference(entry, option) for keys, entry in within})
        for key, entry in value.items():
            self._refuse_reference_as_text(node.members[key].value, entry, f"{option}.{key}")
        return value

    def _refuse_reference_as_text(self, node: Node, value: Json, name: str) -> None:
        if isinstance(value, str) and referring.looks_like_reference(node):
            cause = f"{subject(name, self._owner)} is no secret, so it cannot be a reference"
            raise ConfigError(cause, at=node.at, fix="write its value, or ${VARIABLE}", code=BAD_OPTION)

    def _reference(self, node: ObjectNode, name: str) -> Reference:
        self.has_references = True
        return referring.reference_at(node, subject(name, self._owner))

    def _report_unused(self, model: type[Options], lookup: Lookup, place: Place) -> None:
        owner = subject(place.name, self._owner)
        if lookup.unsupported:
            raise refusal_of(lookup.unsupported[0], model, owner)
        for loser, winner in lookup.overridden:
            if to_plain(loser.member.value) != to_plain(winner.member.value):
                cause = f"{loser.key!r} is ignored, because line {winner.member.key_at.line} sets {winner.key!r}"
                self._warnings.add(loser.member.key_at, cause, "remove one of the two")
        other_keys = () if place.name else self._other_keys
        for written in lookup.unknown:
            if written.key in other_keys:
                continue
            place.unknown_keys[written.key] = written.member.key_at
            if not self._warnings.is_full:
                fix = did_you_mean(written.key, sorted((*known_keys(model), *other_keys)))
                self._warnings.add(written.member.key_at, f"{owner} has no option {written.key!r}", fix)

    def _read(self, annotation: Any, node: Node, name: str) -> tuple[Json, Place]:
        if is_null(node):
            return None, Place(node, name)
        mismatches = []
        for bare in sorted(alternatives(annotation), key=lambda bare: shape_of(bare) not in _natural_shapes(node)):
            try:
                return self._read_as(bare, node, name)
            except coercion.Mismatch as mismatch:
                mismatches.append(mismatch)
        raise ConfigError(
            f"{subject(name, self._owner)} must be {' or '.join(mismatch.expected for mismatch in mismatches)}",
            at=node.at,
            fix=next((mismatch.fix for mismatch in mismatches if mismatch.fix), None),
            code=BAD_OPTION,
        )

    def _read_as(self, bare: Any, node: Node, name: str) -> tuple[Json, Place]:
        place = Place(node, name)
        match shape_of(bare):
            case Shape.MODEL:
                return self.read_model(bare, coercion.as_object(node), name)
            case Shape.LIST:
                items = enumerate(coercion.as_items(node, self._budget))
                return [self._read_child(element_of(bare, index), item, place, index) for index, item in items], place
            case Shape.MAP:
                return self._read_map(element_of(bare), coercion.as_object(node), place), place
            case Shape.BOOLEAN:
                return coercion.as_boolean(node), place
            case Shape.INTEGER:
                return coercion.as_integer(node), place
            case Shape.NUMBER:
                return coercion.as_number(node), place
            case Shape.CHOICE:
                return coercion.as_choice(node, choices_of(bare)), place
            case Shape.TEXT:
                return coercion.as_text(node), place
            case Shape.SECRET:
                if isinstance(node, ObjectNode):
                    return self._reference(node, name), place
                self.secrets.append(coercion.as_text(node))
                return self.secrets[-1], place
            case Shape.ANY:
                return to_plain(node), place

    def _read_map(self, element: Any, block: ObjectNode, place: Place) -> dict[str, Json]:
        return {
            key: self._read_child(element, member.value, place, key)
            for key, member in block.members.items()
            if element is Any or not is_null(member.value)
        }

    def _read_child(self, annotation: Any, node: Node, parent: Place, step: Step) -> Json:
        value, parent.children[step] = self._read(annotation, node, parent.name_of(step))
        return value


def _natural_shapes(node: Node) -> tuple[Shape, ...]:
    """Among the members of a union, these are tried first."""
    if isinstance(node, ObjectNode):
        return Shape.MODEL, Shape.MAP
    if isinstance(node, ListNode):
        return (Shape.LIST,)
    if node.kind is Kind.TEXT:
        return Shape.TEXT, Shape.SECRET, Shape.CHOICE
    return (Shape.BOOLEAN,) if node.kind is Kind.BOOLEAN else (Shape.INTEGER, Shape.NUMBER)
