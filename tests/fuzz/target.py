"""What the fuzzer needs to know of a parser. Every input is text, so that one way to mutate and shrink serves all."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from random import Random

from qanat.model.errors import Location, QanatError

TARGETS = {
    "hocon": "tests.fuzz.targets.jobs:HOCON",
    "json": "tests.fuzz.targets.jobs:JSON",
    "yaml": "tests.fuzz.targets.jobs:YAML",
    "sql-job": "tests.fuzz.targets.sql_jobs:SQL_JOB",
    "cron": "tests.fuzz.targets.cron:CRON",
    "parameters": "tests.fuzz.targets.parameters:PARAMETERS",
    "outputs": "tests.fuzz.targets.parameters:OUTPUTS",
    "sql-step": "tests.fuzz.targets.parameters:SQL_STEP",
    "switch": "tests.fuzz.targets.switch:SWITCH",
    "pgoutput-rows": "tests.fuzz.targets.pgoutput:ROWS",
    "pgoutput-relations": "tests.fuzz.targets.pgoutput:RELATIONS",
    "mysql-ddl": "tests.fuzz.targets.mysql_ddl:DDL",
}


@dataclass(frozen=True)
class Target:
    check: Callable[[str], None]
    """Returns if the input is accepted and every invariant holds. Raises `Refused` for a proper refusal."""
    generate: Callable[[Random], str]
    words: Sequence[str] = ()
    """For mutations to insert."""
    families: Mapping[str, Callable[[int], str]] = field(default_factory=dict)
    """Each gives an input whose length is in proportion to n."""


class Refused(Exception):
    """The parser raised its own error, and that says all that it should."""


def load(reference: str) -> Target:
    module, name = reference.split(":")
    return getattr(import_module(module), name)


@contextmanager
def refusing(*kinds: type[QanatError], placed_in: str | None = None):
    """Parsers of one value leave the place to their callers. Those of files give `placed_in`, the file's text."""
    try:
        yield
    except kinds as error:
        _require_complete(error, placed_in)
        raise Refused from None


def _require_complete(error: QanatError, text: str | None) -> None:
    assert error.cause, "an error has no cause"
    assert error.fix, f"an error has no fix: {error.cause}"
    if text is not None:
        assert isinstance(error.at, Location), f"an error has no place: {error.cause}"
        assert 1 <= error.at.line <= len((text + ".").splitlines()) + 1, f"{error.at} is not in the text"
        assert 1 <= error.at.column <= len(text) + 1, f"{error.at} is not in the text"


def words(spaced: str) -> list[str]:
    return spaced.split()


def pick(random: Random, spaced: str) -> str:
    return random.choice(spaced.split())


def some(random: Random, make: Callable[[], str], most: int, between: str = "", least: int = 0) -> str:
    return between.join(make() for _ in range(random.randint(least, most)))


def numbered(template: str, n: int) -> str:
    """The template n times, with @ counting up, and ^ one ahead of it."""
    return "".join(template.replace("@", str(each)).replace("^", str(each + 1)) for each in range(n))
