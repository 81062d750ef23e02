"""What a connector of your own is written against. `docs/connectors/writing.md` is the guide.

These names, and those of their members that the guide lists, keep working in every later release.
"""

from qanat.connectors.contract import (
    Delivery,
    Event,
    Fence,
    FlushingWriter,
    Guarantee,
    Idle,
    Mark,
    Pace,
    Reader,
    Reject,
    Share,
    Sink,
    SinkSetup,
    Source,
    StagedWriter,
    TransactionalWriter,
    Writer,
)
from qanat.connectors.documents import Documents, documents_of
from qanat.connectors.local_paths import LocalPath
from qanat.connectors.options import OptionError, Options, SinkOptions, SourceOptions, SourceSetting
from qanat.connectors.schema import Schema
from qanat.data.batch import Batch, arrow_type
from qanat.data.kinds import RowKind
from qanat.data.table import Column, Key, KeyKind, Table, TablePath
from qanat.data.type_names import parse_type
from qanat.data.types import DataType, Kind
from qanat.model.errors import BadRow, Fenced, JobError, TransientError
from qanat.model.json import Json
from qanat.model.progress import Checkpoint, Count

__all__ = [
    "BadRow",
    "Batch",
    "Checkpoint",
    "Column",
    "Count",
    "DataType",
    "Delivery",
    "Documents",
    "Event",
    "Fence",
    "Fenced",
    "FlushingWriter",
    "Guarantee",
    "Idle",
    "JobError",
    "Json",
    "Key",
    "KeyKind",
    "Kind",
    "LocalPath",
    "Mark",
    "OptionError",
    "Options",
    "Pace",
    "Reader",
    "Reject",
    "RowKind",
    "Schema",
    "Share",
    "Sink",
    "SinkOptions",
    "SinkSetup",
    "Source",
    "SourceOptions",
    "SourceSetting",
    "StagedWriter",
    "Table",
    "TablePath",
    "TransactionalWriter",
    "TransientError",
    "Writer",
    "arrow_type",
    "documents_of",
    "parse_type",
]
