"""For work that is done in this process, where no run's log masks what goes wrong."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from qanat.model.errors import QanatError
from qanat.model.masking import Masker


@contextmanager
def masking_errors(secrets: Iterable[str]) -> Iterator[None]:
    try:
        yield
    except QanatError as error:
        mask = Masker(secrets)
        error.cause, error.at, error.fix = (
            mask(error.cause),
            error.at and mask(str(error.at)),
            error.fix and mask(error.fix),
        )
        error.args = (error.cause,)
        raise error from None
