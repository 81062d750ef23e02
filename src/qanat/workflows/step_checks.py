"""Tries a step's texts and its job out on stand-in values, so that a slip shows before the first run."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from qanat.connectors.jdbc.address import Product
from qanat.connectors.jdbc.sql_text import statements
from qanat.jobfile.decoding import decode
from qanat.jobfile.resolving import StandIns
from qanat.jobfile.tree import Document, to_json_text
from qanat.jobfile.variables import SINK_PLACEHOLDERS
from qanat.model.errors import ConfigError, QanatError
from qanat.model.masking import Masker
from qanat.model.values import Value, Values, ValueType
from qanat.plan.planner import plan_job
from qanat.workflows.dates import surprise_in
from qanat.workflows.definition import Settings
from qanat.workflows.findings import Place
from qanat.workflows.jobs import Fetch, file_name, read_step_job
from qanat.workflows.parameters import Parameters, dates_in, names_in
from qanat.workflows.precedence import Sources, parameters_of
from qanat.workflows.statements import is_query
from qanat.workflows.steps import AnyStep, BaseStep, KeyPath, SeaTunnel, Sql, SubWorkflow

_SOME_TIME = datetime(2025, 1, 15, tzinfo=UTC).timestamp()
_STAND_IN = "1"


def check_parameters(settings: Settings, place: Place) -> bool:
    """Whether the workflow's own are sound."""
    faults_before = len(place.findings.faults)
    parameters = _tried(settings, BaseStep(name="step"))
    _check_values(settings.param, parameters, place.at("param"))
    _check_values(settings.output_params, parameters, place.at("output_params"))
    return len(place.findings.faults) == faults_before


def check_step(settings: Settings, step: AnyStep, fetch: Fetch, place: Place) -> None:
    texts = [(path, text) for path, text in step.texts() if "$" in text]
    faults_before = len(place.findings.faults)
    if step.input_params:
        _check_values(step.input_params, _tried(settings, step), place.at("input_params"))
    are_inputs_sound = len(place.findings.faults) == faults_before
    for name, value in step.output_params.items():
        texts.append((("output_params", name), value.text))
        if value.type is ValueType.FILE:
            place.at("output_params", name).warn(f"{name} is a FILE, and files are not passed between steps")
    if texts:
        _check_texts(texts, _tried(settings, step), place)
    if isinstance(step, SubWorkflow) and step.fail_retry_times:
        place.at("fail_retry_times").warn("a sub-workflow is not retried", "give its own steps the retries")
    if isinstance(step, Sql):
        _check_sql(step, place)
    elif isinstance(step, SeaTunnel) and are_inputs_sound:
        _check_job(step, _tried(settings, step), fetch, place.at("job" if step.job else "config"))


def _tried(settings: Settings, step: BaseStep) -> Parameters:
    """An empty parameter is there to be given a value later."""
    empty = [name for name, value in (settings.param | step.input_params).items() if not value.text]
    return parameters_of(settings, step, Sources(_SOME_TIME, start=dict.fromkeys(empty, Value.own(_STAND_IN))))


def _check_values(values: Values, parameters: Parameters, place: Place) -> None:
    for name, value in values.items():
        if value.type is ValueType.FILE:
            fix = "write the file where both steps reach it, and pass its path"
            place.at(name).fault(f"{name} is a FILE, and files are not passed between steps", fix)
        with _blaming(place.at(name)):
            parameters.get(name)
            _warn_of_surprises(value.text, place.at(name))


def _check_texts(texts: Iterable[tuple[KeyPath, str]], parameters: Parameters, place: Place) -> None:
    for path, text in texts:
        for expression in dict.fromkeys(dates_in(text)):
            with _blaming(place.at(*path)):
                parameters.as_text(f"$[{expression}]")
        _warn_of_surprises(text, place.at(*path))


def _warn_of_surprises(text: str, place: Place) -> None:
    for surprise in dict.fromkeys(filter(None, map(surprise_in, dates_in(text)))):
        place.warn(surprise)


def _check_sql(step: Sql, place: Place) -> None:
    counts = [len(statements(step.sql, product)) for product in Product]
    if not max(counts):
        place.at("sql").fault("this holds no statement", "write one")
    elif min(counts) > 1 and (step.sql_type == "SELECT" if step.sql_type else is_query(step.sql)):
        place.at("sql").warn("a query runs only its first statement", "to run them all, write sql_type: NOT_SELECT")


def _check_job(step: SeaTunnel, parameters: Parameters, fetch: Fetch, place: Place) -> None:
    environment = _AnyEnvironment(step.variables)
    try:
        document = read_step_job(step, parameters, fetch, environment)
    except QanatError as error:
        place.fault(_in_job(error), error.fix)
        return
    if environment.is_used and not step.deps:  # After other steps, it may be one of their outputs.
        _warn_of_missing_values(step, parameters, fetch, place)
    _warn_of_dates(step.config or decode(fetch(file_name(step.job or "")) or b"", ""), parameters, place)
    try:
        plan = plan_job(document)
    except ConfigError as error:
        if environment.is_used or _waits_for_values(document):
            place.warn(f"the job cannot be checked before its values are known: {_in_job(error)}", error.fix)
        else:
            place.fault(_in_job(error), error.fix)
    else:
        for warning in plan.warnings:
            place.warn(Masker(plan.secrets)(warning))


def _warn_of_missing_values(step: SeaTunnel, parameters: Parameters, fetch: Fetch, place: Place) -> None:
    try:
        read_step_job(step, parameters, fetch, os.environ)
    except QanatError as error:
        place.warn(_in_job(error), "give it here, or else as a parameter or in the servers' environment")


def _warn_of_dates(job: str, parameters: Parameters, place: Place) -> None:
    """A job's JSON paths and regular expressions may hold `$[`, so there a bad date is no fault."""
    for expression in dict.fromkeys(dates_in(job)):
        try:
            parameters.as_text(f"$[{expression}]")
        except ConfigError as error:
            place.warn(f"{error.cause}; it stays in the job as it is written")
    _warn_of_surprises(job, place)


def _waits_for_values(document: Document) -> bool:
    return not SINK_PLACEHOLDERS.issuperset(names_in(to_json_text(document.root)))


def _in_job(error: QanatError) -> str:
    return str(QanatError(error.cause, at=error.at, code=error.code))


class _AnyEnvironment(StandIns):
    """A job is read in the environment of the server that leads, which is not known here."""

    def __init__(self, but: Container[object]) -> None:
        self._but = but
        self.is_used = False

    def __contains__(self, name: object) -> bool:
        self.is_used |= name not in self._but
        return name not in self._but

    def __missing__(self, name: str) -> str:
        return _STAND_IN


@contextmanager
def _blaming(place: Place) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        place.fault(error.cause, error.fix)
