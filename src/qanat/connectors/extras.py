"""Libraries that only some jobs need, and that are installed as extras."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache

from qanat.model.errors import JobError


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of such a library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise JobError(
            f"{purpose} needs the package {error.name}, which is not installed", fix=how_to_install(extra)
        ) from None


def how_to_install(extra: str) -> str:
    return f"install Qanat with its extra `{extra}`, as in: pip install '.[{extra}]'"


def missing_extra(plugin_name: str) -> str | None:
    """A connector's extra has its name: `kafka`, and `s3` for S3File. Nothing is imported to find out."""
    from importlib import metadata

    extra = plugin_name.lower().removesuffix("file")
    try:
        for package in _packages_by_extra().get(extra, ()):
            metadata.distribution(package)
    except metadata.PackageNotFoundError:
        return extra
    return None


@cache
def _packages_by_extra() -> Mapping[str, Sequence[str]]:
    from importlib import metadata

    packages: dict[str, list[str]] = {}
    for requirement in metadata.requires("qanat") or ():
        if found := re.fullmatch(r"""([\w.-]+).*extra == ['"](.+)['"]""", requirement):
            packages.setdefault(found[2], []).append(found[1])
    return packages
