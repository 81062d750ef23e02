"""Qanat: a data-integration engine that runs Apache SeaTunnel job files, exactly once.

These names are the whole of its Python API. Each is loaded when it is first used.
"""

TYPE_CHECKING = False  # Type checkers take it for `typing`'s, which is slow to load.
if TYPE_CHECKING:
    from qanat.api.copying import copy
    from qanat.api.reading import read
    from qanat.api.results import Result, TableResult
    from qanat.api.running import run
    from qanat.api.submitting import Job, submit
    from qanat.api.writing import write
    from qanat.model.errors import QanatError

__all__ = ["Job", "QanatError", "Result", "TableResult", "copy", "read", "run", "submit", "write"]

_MODULES = {
    "copy": "api.copying",
    "read": "api.reading",
    **dict.fromkeys(("Result", "TableResult"), "api.results"),
    "run": "api.running",
    **dict.fromkeys(("Job", "submit"), "api.submitting"),
    "write": "api.writing",
    "QanatError": "model.errors",
}

if not TYPE_CHECKING:  # Or they would accept any name.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
