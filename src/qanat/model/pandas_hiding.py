"""Wherever pandas is installed, Arrow imports it at its first array, which takes longer than a small job.

Arrow looks only once. If pandas is hidden then, Arrow never knows `NaT` and `NA`, so users' code must not run there.
"""

import sys

PANDAS = "pandas"


class _Hider:
    """A finder, since Arrow would take a None in `sys.modules` for the module."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == PANDAS:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def hide_pandas() -> None:
    sys.meta_path.insert(0, _Hider)


def show_pandas() -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _Hider]
