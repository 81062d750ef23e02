"""One node with a home of its own, through all its restarts."""

import re
from collections.abc import Sequence
from contextlib import suppress

from qanat.model.home import Home
from tests.support.api import Api
from tests.support.cli import TRACEBACK, Qanat, Running
from tests.support.servers import PASSWORD

_ALARMING = re.compile(f"{re.escape(TRACEBACK)}|{PASSWORD}|unexpected [A-Z]| ERROR ")
_GIVEN_UP = re.compile(r"(\S+) (?:has died|has left|was silent for \d+ s)")


class Member:
    """`process` and `api` are None while it is down. A worker never has an `api`."""

    def __init__(self, name: str, qanat: Qanat, command: Sequence[object]) -> None:
        self.name = name
        self.qanat = qanat
        self.process: Running | None = None
        self.api: Api | None = None
        self._command = (*command, "--name", name)

    def start(self) -> None:
        """Does not wait, so that several can start side by side."""
        self.process = self.qanat.start(*self._command)

    def wait_until_listening(self) -> None:
        self.api = self.api or Api(self.process)

    def alarms(self) -> list[str]:
        """The first alarming line of each output file."""
        outputs = [*self.qanat.folder.glob("command-*"), *Home(self.qanat.home).logs_path.glob("*")]
        found = []
        for path in outputs:
            with suppress(FileNotFoundError):
                lines = path.read_text(errors="replace").splitlines()
                if path.suffix == ".log":  # A job that fails logs its error.
                    lines = [line.replace(" ERROR ", " ") for line in lines]
                found += [f"{path} holds: {line}" for line in lines if _ALARMING.search(line)][:1]
        return found

    def given_up(self) -> list[str]:
        """By this one, while it led. From its log, since a live node joins again too soon for the store to tell."""
        outputs = self.qanat.folder.glob("command-*")
        return [name for path in outputs for name in _GIVEN_UP.findall(path.read_text(errors="replace"))]
