"""What a target's column would hold of a source's values: they take the writer's own way, short of being written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit, Misfit, Rules, fit
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.loader import Loader
from qanat.connectors.jdbc.readback.spelling import spelled
from qanat.connectors.jdbc.session import Session
from qanat.connectors.losses import Loss
from qanat.connectors.readback import MISFIT
from qanat.data import text
from qanat.data.piecewise import by_case
from qanat.data.table import Column
from qanat.model.errors import BadRow

Form = Callable[[pa.Array, Column], pa.Array]


class Expectation:
    def __init__(self, dialect: Dialect[Any], session: Session) -> None:
        self._dialect = dialect
        self._session = session
        self._loader: Loader[Any] = dialect.loader(session)

    def of(self, values: pa.Array, source: Column, target: Column, rules: Rules, form: Form) -> pa.Array:
        """A value that a writer would refuse is no error here, but one that the target lacks. Then all are spelled."""
        how = _FitOfAll(source, target, rules)
        as_texts = partial(self.of, source=source, target=target, rules=rules, form=spelled)
        try:
            written = self._loader.vet(fit(values, how), how)
            return form(self._dialect.as_stored(self._session, written, target), target)
        except _Misfits as misfits:
            mask = misfits.mask
        except (Misfit, BadRow):
            mask = None
        if mask is not None and len(mask) == len(values):
            return by_case(mask, values, _as_misfits, as_texts)
        if half := len(values) // 2:
            return pa.concat_arrays([as_texts(values[:half]), as_texts(values[half:])])
        return _as_misfits(values)


class _Misfits(Exception):
    def __init__(self, mask: pa.Array) -> None:
        self.mask = mask


class _FitOfAll(Fit):
    """Names every value that does not fit, since halving for each would be slow where a whole column is too narrow."""

    def refuse(self, mask: pa.Array, reason: str, loss: Loss | None = None) -> bool:
        with _naming_all(lambda: mask):
            return super().refuse(mask, reason, loss)

    def mend(self, values: pa.Array, mask: pa.Array, mended: Callable[[Any], object]) -> pa.Array:
        def is_refused(value: object) -> bool:
            try:
                return value is not None and mended(value) is None
            except Misfit:
                return True

        with _naming_all(lambda: pa.array(map(is_refused, pc.if_else(mask, values, None).to_pylist()), pa.bool_())):
            return super().mend(values, mask, mended)


@contextmanager
def _naming_all(mask: Callable[[], pa.Array]) -> Iterator[None]:
    try:
        yield
    except Misfit:
        raise _Misfits(mask()) from None


def _as_misfits(values: pa.Array) -> pa.Array:
    if pa.types.is_nested(values.type):
        words = pa.array(map(str, values.to_pylist()), pa.string())
    else:
        words = text.to_hex(values) if pa.types.is_binary(values.type) else text.render(values)
    return pc.binary_join_element_wise(MISFIT, words.view(pa.binary()), b"").view(pa.string())
