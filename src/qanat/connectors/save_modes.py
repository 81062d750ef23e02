"""What a sink does to its target before the first row."""

from enum import StrEnum

from qanat.model.errors import JobError


class SchemaSaveMode(StrEnum):
    CREATE_SCHEMA_WHEN_NOT_EXIST = "CREATE_SCHEMA_WHEN_NOT_EXIST"
    RECREATE_SCHEMA = "RECREATE_SCHEMA"
    ERROR_WHEN_SCHEMA_NOT_EXIST = "ERROR_WHEN_SCHEMA_NOT_EXIST"
    IGNORE = "IGNORE"


class DataSaveMode(StrEnum):
    APPEND_DATA = "APPEND_DATA"
    MERGE_DATA = "MERGE_DATA"
    DROP_DATA = "DROP_DATA"
    REPLACE_DATA = "REPLACE_DATA"
    CUSTOM_PROCESSING = "CUSTOM_PROCESSING"
    ERROR_WHEN_DATA_EXISTS = "ERROR_WHEN_DATA_EXISTS"


class SchemaPolicy(StrEnum):
    """What a change to the source's columns does."""

    APPLY = "apply"
    IGNORE = "ignore"
    STOP = "stop"


def target_is_missing(cause: str, at: str, fix: str = "create it, or choose another schema_save_mode") -> JobError:
    return JobError(cause, at=at, fix=fix, code="API-11")


def target_has_data(cause: str, at: str) -> JobError:
    """Under `ERROR_WHEN_DATA_EXISTS`."""
    return JobError(cause, at=at, fix="empty it, or choose another data_save_mode", code="API-10")
