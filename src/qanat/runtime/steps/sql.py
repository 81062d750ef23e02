"""Sql steps."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from qanat.connectors.contract import Fence
from qanat.connectors.jdbc.endpoint import JdbcEndpoint
from qanat.connectors.jdbc.errors import PARENTS_FIRST, KeyConflict
from qanat.connectors.jdbc.session import Result, Session
from qanat.model.errors import JobError, QanatError, TransientError
from qanat.model.references import Supplies
from qanat.runtime.channel import Blocked, Waiting
from qanat.runtime.link import Stopped
from qanat.runtime.steps.context import StepContext
from qanat.runtime.steps.sql_reading import is_plain_select, wants_rows
from qanat.runtime.steps.sql_results import outputs_of, table_of
from qanat.workflows.resources import Connection
from qanat.workflows.statements import Statement, statements_of
from qanat.workflows.steps import Sql

log = logging.getLogger(__name__)

_ACTIVITY_SECONDS = 5
_SHOWN_SQL_CHARACTERS = 500
_SHOWN_VALUE_CHARACTERS = 200


@dataclass(frozen=True)
class _Placed:
    key: str
    """Where the step has it."""
    statement: Statement
    row_limit: int = 0
    """Of the rows that are kept."""


def run(context: StepContext, step: Sql) -> dict[str, str]:
    server = _Server(context)
    product = server.endpoint.address.product

    def bound(key: str, *texts: str, row_limit: int = 0) -> list[_Placed]:
        found = [each for text in texts for each in statements_of(text, context.parameters, product)]
        numbers = [f", statement {n}" if len(found) > 1 else "" for n in range(1, len(found) + 1)]
        return [_Placed(key + number, each, row_limit) for number, each in zip(numbers, found, strict=True)]

    # All are bound before the first runs, so that a refused value changes nothing.
    before, after = bound("pre_statements", *step.pre_statements), bound("post_statements", *step.post_statements)
    if not (main := bound("sql", step.sql)):
        raise JobError("it holds no statement", at="sql", fix="write one, or turn the step off with flag: false")
    if is_query := wants_rows(step, [each.statement for each in main], product):
        if len(main) > 1:
            log.warning("a query runs only its first statement; to run all %d, set sql_type: NOT_SELECT", len(main))
        main = [_Placed("sql", main[0].statement, step.limit)]

    def work() -> dict[str, str]:
        with server.endpoint.connect(server.fence) as session:
            session.act_as_any_client()
            for placed in before:
                server.execute(session, placed)
            result = [server.execute(session, placed) for placed in main][-1]
            outputs = (
                _report(context, step, result) if is_query else dict.fromkeys(step.output_params, str(result.count))
            )
            for placed in after:
                server.execute(session, placed)
        return outputs

    context.is_settled = False
    try:
        outputs = context.until_stopped(work, server.tell_activity)
    except (Stopped, TransientError):  # The server may still be at a statement.
        with suppress(QanatError):
            if server.has_sent:
                server.end_connections()
            context.is_settled = True
        raise
    except JobError:
        context.is_settled = True
        raise
    context.is_settled = True
    return outputs


def settle(context: StepContext) -> None:
    context.is_settled = False
    _Server(context).end_connections()
    context.is_settled = True


def _report(context: StepContext, step: Sql, result: Result) -> dict[str, str]:
    if shown := result.rows[: step.display_rows]:
        log.info("%s", table_of(result.columns, shown, lambda text: context.shortened(text, _SHOWN_VALUE_CHARACTERS)))
    outputs, warnings = outputs_of(result, step.output_params)
    for warning in warnings:
        log.warning("%s", warning)
    return outputs


class _Server:
    def __init__(self, context: StepContext) -> None:
        self._context = context
        connection = Connection.model_validate(context.order.connection)
        if password := connection.password(context.assignment.supplies or Supplies()):
            context.conceal([password])
        self.endpoint = JdbcEndpoint(replace(connection.options(password).address(), is_trusted=True))
        attempt = context.assignment.attempt
        self.fence = Fence(attempt.run_id, attempt.pipeline, attempt.task, attempt.epoch, "step", lambda: None)
        self.has_sent = False
        self._asked_at = time.monotonic()

    def execute(self, session: Session, placed: _Placed) -> Result:
        statement, limit = placed.statement, placed.row_limit
        # In this order, a stop either keeps the statement back or knows to end its connection.
        self.has_sent = True
        self._context.link.raise_if_stop_asked()
        log.info("%s: %s", placed.key, self._context.shortened(statement.sql.replace("%%", "%"), _SHOWN_SQL_CHARACTERS))
        may_end_early = bool(limit) and is_plain_select(statement, self.endpoint.address.product)
        try:
            result = session.run(statement.sql, statement.values, limit, may_end_early)
        except QanatError as error:
            error.at = placed.key
            if isinstance(error, TransientError | KeyConflict) or error.fix == PARENTS_FIRST:
                error.fix = None  # Such advice is for those who copy tables.
            raise
        if limit and result.count > limit:
            log.warning("the query has more rows than its limit: only the first %s are taken", f"{limit:,}")
        else:
            log.info("%s row(s)", f"{result.count:,}")
        return result

    def end_connections(self) -> None:
        self.endpoint.end_connections(self.fence)

    def tell_activity(self) -> None:
        """So that `qanat why` can name the lock that a statement waits for."""
        if not self.has_sent or time.monotonic() - self._asked_at < _ACTIVITY_SECONDS:
            return
        with suppress(QanatError):  # The step's own connection reports a server that is away.
            if activity := self.endpoint.activity(self.fence):
                description = activity.description
                self._context.link.tell(Waiting(description, True) if activity.is_working else Blocked(description))
        self._asked_at = time.monotonic()
