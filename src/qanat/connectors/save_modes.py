"""What a sink does to its target before the first row."""

from enum import StrEnum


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
