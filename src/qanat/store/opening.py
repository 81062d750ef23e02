"""Opens the store that the environment names."""

from __future__ import annotations

from qanat.model.home import Home
from qanat.model.keys import KeyPlaces
from qanat.store import schema
from qanat.store.access import AccessStore
from qanat.store.attempts import AttemptStore
from qanat.store.audit import AuditStore
from qanat.store.clients import ClientStore
from qanat.store.courses import CourseStore
from qanat.store.cursors import CursorStore
from qanat.store.database import Database
from qanat.store.history import HistoryStore
from qanat.store.leader import LeaderStore
from qanat.store.outbox import OutboxStore
from qanat.store.queue import QueueStore
from qanat.store.resources import ResourceStore
from qanat.store.runs import RunStore
from qanat.store.steps import StepStore
from qanat.store.tickets import TicketStore
from qanat.store.workers import WorkerStore
from qanat.store.workflows import WorkflowStore


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.runs = RunStore(database)
        self.attempts = AttemptStore(database)
        self.workers = WorkerStore(database)
        self.leader = LeaderStore(database)
        self.queue = QueueStore(database)
        self.clients = ClientStore(database)
        self.history = HistoryStore(database)
        self.workflows = WorkflowStore(database)
        self.courses = CourseStore(database)
        self.steps = StepStore(database)
        self.tickets = TicketStore(database)
        self.resources = ResourceStore(database)
        self.cursors = CursorStore(database)
        self.outbox = OutboxStore(database)
        self.access = AccessStore(database)
        self.audit = AuditStore(database)

    @classmethod
    def of(cls, home: Home) -> Store:
        schema.prepare(database := database_of(home))
        return cls(database)

    def close(self) -> None:
        self.database.close()


def database_of(home: Home) -> Database:
    """Of whatever version."""
    home.create()
    database = Database.shared(home.store_url) if home.store_url else Database.embedded(home.store_path)
    database.key_places = KeyPlaces.of(home)
    return database
