"""The life of a server or a worker: listen, join the store, answer until told to stop, and drain."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from qanat.executors.nursery import Nursery
from qanat.model.access import Access
from qanat.model.confinement import Confinement
from qanat.model.environment import ALLOWED_PATHS
from qanat.model.errors import QanatError
from qanat.model.home import Home
from qanat.model.nodes import Role
from qanat.server.answering import answering
from qanat.server.app import build_app
from qanat.server.connections import raise_descriptor_limit
from qanat.server.listening import listeners_for, require_a_guard, warn_of_plain_text
from qanat.server.settings import ServerSettings
from qanat.server.tls.certificate import Certificate
from qanat.service.node import Node
from qanat.store.opening import Store

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.25


def serve(
    settings: ServerSettings,
    home: Home,
    nursery: Nursery | None,
    on_named: Callable[[str], None],
    wait_for_stop: Callable[[float], bool],
) -> None:
    """`wait_for_stop` says, within that many seconds, whether it is time to drain."""
    raise_descriptor_limit()
    certificate = Certificate(settings.tls) if settings.tls and settings.is_listening else None
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store.of(home)))
        register = store.access.register()
        require_a_guard(settings, register.is_guarded)
        listeners = [stack.enter_context(closing(listener)) for listener in listeners_for(settings)]
        warn_of_plain_text(settings, listeners, register.is_guarded)
        roles = {token.role for token in register.tokens.values() if token.is_valid(time.time())}
        if Access.SUBMIT in roles and not Confinement.from_environment().is_on:
            log.warning(
                "the jobs of submit tokens can use any file here, Qanat's own too; to stop that, set %s", ALLOWED_PATHS
            )
        urls = [listener.url + settings.context_path for listener in listeners]
        node = stack.enter_context(Node.running(store.database, home, settings.node, next(iter(urls), ""), nursery))
        on_named(node.worker.name)
        http = stack.enter_context(answering(build_app(node, settings), listeners, certificate)) if listeners else None
        if urls:
            log.info("listening on %s, with %s", " and ".join(urls), store.database.place)
        if settings.node.role is not Role.BOTH:
            log.info("joined as the %s %s, with %s", settings.node.role, node.worker.name, store.database.place)
        while not (wait_for_stop(_WATCH_SECONDS) or node.is_due_to_leave()):
            if http and not http.is_alive():
                raise QanatError("the HTTP server has died", fix="see the log above, and start the server again")
            if certificate:
                certificate.follow_its_files()
        log.info("draining: running tasks stop at their checkpoints, and go on wherever there is room")
        node.drain()
    log.info("stopped")
