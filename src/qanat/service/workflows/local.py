"""`--wait` where no server runs: a coordinator and a supervisor in this process, which own the command's runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

from qanat.control.admission import MAX_BATCH_SLOTS
from qanat.control.coordinator import Coordinator, Surroundings
from qanat.control.loops import Loop
from qanat.control.workflows.conductor import Conductor
from qanat.executors.deadlines import SETTLE_SECONDS
from qanat.executors.nursery import Nursery
from qanat.executors.supervisor import Supervisor
from qanat.model.home import Home
from qanat.model.needs import UNCAPPED
from qanat.model.records import SERVERS, Mandate
from qanat.service import owners
from qanat.service.alerts.postman import Postman
from qanat.service.own_worker import keep_in_touch
from qanat.service.run_logs import RunLogs
from qanat.store.database import StoreUnavailable
from qanat.store.opening import Store

_PASS_SECONDS = 0.25
_LEASE_SECONDS = 0.5


@contextmanager
def running_here(
    store: Store, home: Home, nursery: Nursery, tags: Mapping[str, str], run_ids: Sequence[str]
) -> Iterator[None]:
    """Takes over those that no server has begun. The ones that never get their turn go back to the servers' queue."""
    with ExitStack() as stack:
        worker = stack.enter_context(owners.registered(store, owners.this_process(store, home, MAX_BATCH_SLOTS, tags)))
        own, logs = stack.enter_context(closing(Store(store.database.apart()))), RunLogs(home)
        postman = Postman(own)

        def hurry() -> None:
            passes.wake()

        def leave() -> None:
            with suppress(StoreUnavailable):
                store.courses.hand_over(run_ids, worker.id, SERVERS)
                postman.flush()

        supervisor = stack.enter_context(closing(Supervisor(worker.id, own.attempts, nursery, logs.open, hurry)))
        stack.callback(supervisor.wait_until_idle, SETTLE_SECONDS)
        conductor = Conductor(own, Mandate(worker.id), UNCAPPED)
        around = Surroundings(worker.id, logs.write_decision, conductor=conductor, tell_of_move=logs.write_move)
        coordinator = Coordinator(own, Mandate(worker.id), UNCAPPED, supervisor, around)
        passes = Loop("coordinator", coordinator.run_pass, _PASS_SECONDS, recovers=True)

        store.courses.hand_over(run_ids, SERVERS, worker.id)
        stack.callback(leave)
        stack.enter_context(
            Loop("lease", partial(keep_in_touch, own, worker, supervisor), _LEASE_SECONDS, recovers=True)
        )
        # A killed command's run may hold the turn or the place that these wait for.
        stack.enter_context(Loop("owners", partial(owners.end_abandoned_runs, own), _LEASE_SECONDS, recovers=True))
        stack.enter_context(postman.loop(recovers=True))
        stack.enter_context(passes)
        yield
