"""DuckDB's errors as ours. By their text, since those of a streamed result come through Arrow without their class."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from qanat.connectors.jdbc.duckdb.engine import duckdb
from qanat.connectors.jdbc.errors import PARENTS_FIRST, Denied, KeyConflict
from qanat.model.errors import BadRow, JobError, QanatError, TransientError

_MORE_MEMORY = "raise memory_limit in the URL, as in jdbc:duckdb:path?memory_limit=4GB"
_SEALED = "DuckDB gets no other files, network, extensions or settings here. Read files with a file source"
_FOREIGN_KEYS = (
    "DuckDB cannot delete a referenced row or rewrite its indexed columns, even in the transaction that removes "
    "what refers to it. Do without that foreign key"
)
_KEY_IN_THE_WAY = (
    "DuckDB cannot make this change to a table with a key or an index. Drop the table there, and copy it again: "
    "for a capture, resume with --snapshot"
)
_MEANINGS: tuple[tuple[str, type[QanatError], str | None], ...] = (
    (r"^Constraint.*(Duplicate key|duplicate key)", KeyConflict, None),
    (r"^Constraint.*does not exist in the referenced table", BadRow, PARENTS_FIRST),
    (r"^Constraint.*still referenced by a foreign key", BadRow, _FOREIGN_KEYS),
    (r"^(Constraint|Conversion|Out of Range|Invalid Input) Error(?!: Cannot (change|execute statement))", BadRow, None),
    (r"^Out of Memory|could not allocate block|failed to pin block", JobError, _MORE_MEMORY),
    (r"not a valid DuckDB database|Is a directory", JobError, "correct the path in the URL, or delete an empty file"),
    (r"Permission denied|Read-only file system", Denied, "check the permissions of the file and its folder"),
    (r"^IO Error.*No such file or directory", JobError, "make its folder, or correct the path in the URL"),
    (r"version number|[Cc]orrupt|^Serialization", JobError, "see whether DuckDB's own client can open the file"),
    (r"^Permission Error|configuration has been locked|exists in the \w+ extension", JobError, _SEALED),
    (r"^Dependency Error", JobError, "DuckDB alters no table that has an index or is referred to: drop those first"),
    (r"^(Binder|Catalog) Error: Cannot (change the type of a|drop this) column", JobError, _KEY_IN_THE_WAY),
    (r"^(IO|FATAL) Error|Failed to commit", TransientError, "see that its disk, and that of TMPDIR, have room"),
    (r"^INTERRUPT|^Interrupt|^TransactionContext.*[Cc]onflict", TransientError, None),
)


@contextmanager
def translating(place: object) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        raise _ours(str(error), place) from None


def _ours(said: str, place: object) -> QanatError:
    kind, fix = next(((kind, fix) for words, kind, fix in _MEANINGS if re.search(words, said)), (JobError, None))
    cause = " ".join(said.partition("\n\n")[0].split())  # The rest is the statement, or advice that does not apply.
    return kind(cause if issubclass(kind, BadRow) or not fix else f"{place}: {cause}", fix=fix)
