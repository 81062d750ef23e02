"""A parser with a fault of each kind, to show that the fuzzer finds them."""

import os
import re
import signal

from qanat.model.errors import ConfigError
from tests.fuzz.target import Target, pick, refusing, some


def _parse(text):
    match text:
        case "hang":
            re.fullmatch("(a+)+b", "a" * 100)
        case "swell":
            bytearray(2**30)
        case "recurse":
            _parse(text)
        case "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "no fix":
            raise ConfigError("this is wrong")
        case "bad":
            raise ConfigError("this is wrong", fix="put it right")
    if "stray" in text:
        raise KeyError(text)


def _check(text):
    with refusing(ConfigError):
        _parse(text)


PLANTED = Target(
    _check, lambda random: some(random, lambda: pick(random, "a b c d stray"), 9, " "), (), {"a": "a".__mul__}
)
