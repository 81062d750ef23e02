"""Masters and workers as real processes on one PostgreSQL store, each with a home of its own."""

import json
import os
import signal
from collections import Counter
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from qanat.model.home import Home
from qanat.service.cluster import roster
from qanat.store.opening import Store
from tests.server.faults.sabotaged import FOLDER_VARIABLE
from tests.support.api import UNEXPECTED, Api
from tests.support.cli import TRACEBACK, Running
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

SLOTS = 6


def start_module(qanat, module, *args, **variables):
    """One of the tests' own, in place of `qanat`."""
    env = qanat.env
    path = os.pathsep.join(filter(None, (env.get("PYTHONPATH"), str(Path(__file__).parents[2]))))
    qanat.module, qanat.env = module, env | variables | {"PYTHONPATH": path}
    try:
        return qanat.start(*args)
    finally:
        qanat.module, qanat.env = "qanat", env


@dataclass
class Node:
    name: str
    process: Running
    home: Home
    _api: Api | None = None

    @property
    def api(self):
        self._api = self._api or Api(self.process)
        return self._api

    def hide_death(self):
        """As on separate machines, only its lease will tell."""
        for lock in self.home.locks_path.iterdir():
            lock.unlink()

    def freeze(self):
        os.killpg(self.process.pid, signal.SIGSTOP)

    def wake(self):
        os.killpg(self.process.pid, signal.SIGCONT)


class Nodes:
    def __init__(self, qanat, database, masters=2, workers=3, config=None, network=None):
        """`config` is the content of a seatunnel.yaml. With a `network`, each node is a host of its own in it."""
        self.qanat = qanat
        self.database = database
        self.names = [f"master-{n + 1}" for n in range(masters)] + [f"worker-{n + 1}" for n in range(workers)]
        self._network = network
        self._nodes = {}
        self._ever = []
        self._config = qanat.folder / "seatunnel.yaml"
        self._config.write_text(json.dumps(config or {}))
        self._orders = qanat.folder / "sabotage"
        self._orders.mkdir()
        qanat.env |= {"QANAT_STORE": database.store_url, FOLDER_VARIABLE: str(self._orders), "QANAT_ALLOW_CODE": "true"}

    def __getitem__(self, name):
        return self._nodes[name]

    def start(self, name, *flags):
        if name.startswith("master"):
            address = ("--host", self._network.address_of(name), "--insecure") if self._network else ()
            flags = ("server", "--cluster", "--port", 0, *address, *flags)
        else:
            flags = ("worker", "--slots", SLOTS, *flags)
        home = Home(self.qanat.folder / name)
        flags = (*flags, "--name", name, "--config", self._config)
        with self._network.inside(name) if self._network else nullcontext():
            process = start_module(self.qanat, "tests.server.faults.sabotaged", *flags, QANAT_HOME=str(home.path))
        self._nodes[name] = Node(name, process, home)
        self._ever.append(process)
        return self._nodes[name]

    def heal(self):
        """Starts those that do not run, and waits until all are ready and one leads."""
        for name in self.names:
            if name not in self._nodes or not self[name].process.is_running():
                self.start(name)

        def is_whole():
            assert all(self[name].process.is_running() for name in self.names), self.logs()
            reports = self.reports()
            ready = Counter((each["name"], each["pid"], each["state"]) for each in reports)
            is_ready = ready == Counter((name, self[name].process.pid, "ready") for name in self.names)
            return is_ready and any(each["leader"] for each in reports)

        wait_until(is_whole, "every node to be ready")
        return self

    @contextmanager
    def store(self):
        with closing(Store.of(Home(self.qanat.home, self.database.store_url))) as store:
            yield store

    def reports(self):
        with self.store() as store:
            return roster.nodes(store)

    def leader(self):
        return self[wait_until(lambda: [each["name"] for each in self.reports() if each["leader"]], "a leader")[0]]

    def standby(self):
        return self["master-2" if self.leader().name == "master-1" else "master-1"]

    def set_tags(self, name, **tags):
        with self.store() as store:
            roster.replace_tags(store, name, tags)

    def view(self, job_id):
        with self.store() as store:
            return store.runs.view(store.runs.find(int(job_id)).id)

    @contextmanager
    def without_polling(self):
        """Workers hear only what Dask tells them."""
        orders = [self._orders / f"{node.process.pid}-orders" for node in self._nodes.values()]
        for order in orders:
            order.write_text("skip")
        try:
            yield
        finally:
            for order in orders:
                order.unlink()

    def logs(self):
        return "\n".join(f"--- process {process.pid}\n{process.err}" for process in self._ever)

    def check_logs(self):
        text = self.logs()
        assert not any((TRACEBACK in text, PASSWORD in text, UNEXPECTED.search(text))), text
