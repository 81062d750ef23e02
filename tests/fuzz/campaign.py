"""Fuzzes one target. The seed decides the inputs, and time only how many of them are tried."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from tests.fuzz.cage import Cage, Outcome
from tests.fuzz.mutating import mutated, pumped, shrunk
from tests.fuzz.target import load

STEEP = 9
"""Four times the input costs 4 times as much if the parser is linear, and 16 times if it is quadratic."""
_NOISE_SECONDS = 0.02
_SHRINKING_SECONDS = 3
_LONGEST_FAMILY = 2**20
_LONGEST_PUMPED = 2**14


@dataclass(frozen=True)
class Finding:
    fault: str
    text: str
    details: str


class Campaign:
    def __init__(self, reference: str, cage: Cage, seed: int) -> None:
        self._reference = reference
        self._cage = cage
        self._random = Random(f"{reference} {seed}")
        self._pumping_random = Random(f"{reference} {seed} pumping")
        self._began_at = time.process_time()
        self._child_seconds = 0.0
        self.target = load(reference)
        self.corpus = [self.target.generate(self._random)]
        """The inputs that reached new code."""
        self.findings: dict[str, Finding] = {}
        self.tried = self.accepted = self.families = 0

    @property
    def cpu_seconds(self) -> float:
        return time.process_time() - self._began_at + self._child_seconds

    def try_one(self) -> None:
        random = self._random
        text = self.target.generate(random) if random.random() < 0.6 else random.choice(self.corpus)
        if random.random() < 0.4 or text in self.corpus:
            text = mutated(text, random, self.target.words, self.corpus)
        outcome = self._check(text, traces=True)
        self.tried += 1
        self.accepted += outcome.is_accepted
        if outcome.fault:
            self._note(outcome.fault, text, outcome)
        elif outcome.is_new:
            self.corpus.append(text)

    def try_pumping(self) -> None:
        random = self._pumping_random
        family = pumped(random.choice(self.corpus), random, self.target.words)
        self.try_family("a repeated part", family, _NOISE_SECONDS, _LONGEST_PUMPED)

    def try_family(
        self, name: str, family: Callable[[int], str], enough_seconds: float, longest: int = _LONGEST_FAMILY
    ) -> None:
        """Grows it fourfold until it is long or slow enough. One steep step may only be a bomb reaching its limit."""
        self.families += 1
        n, before, was_steep = 16, _NOISE_SECONDS, False
        while True:
            outcome = self._check(text := family(n))
            if outcome.fault:
                has_no_place = outcome.fault.startswith("out of")
                return self._note(f"{outcome.fault}, for {name}" if has_no_place else outcome.fault, text, outcome)
            is_steep = outcome.cpu_seconds > max(_NOISE_SECONDS, before * STEEP)
            if is_steep and was_steep:
                fault = f"grows faster than its input, for {name}"
                details = f"{before:.3f} s at n = {n // 4:,}, and {outcome.cpu_seconds:.3f} s at n = {n:,}"
                self.findings.setdefault(fault, Finding(fault, text, details))
                return None
            if not is_steep and (len(text) >= longest or n >= longest or outcome.cpu_seconds >= enough_seconds):
                return None
            n, before, was_steep = n * 4, outcome.cpu_seconds, is_steep

    def _check(self, text: str, traces: bool = False) -> Outcome:
        outcome = self._cage.check(self._reference, text, traces=traces)
        self._child_seconds += outcome.cpu_seconds
        return outcome

    def _note(self, fault: str, text: str, outcome: Outcome) -> None:
        def still_fails(shorter: str) -> bool:
            return self.cpu_seconds < until and self._check(shorter).fault == outcome.fault

        if fault not in self.findings:
            until = self.cpu_seconds + _SHRINKING_SECONDS
            is_worth_it = outcome.cpu_seconds < _SHRINKING_SECONDS / 10 and len(text) < _LONGEST_PUMPED
            self.findings[fault] = Finding(fault, shrunk(text, still_fails) if is_worth_it else text, outcome.details)
