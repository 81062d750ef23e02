"""A job with `job.verify` that cannot be compared is refused as it is planned."""

import pytest

from qanat.model.errors import ConfigError

URL = "jdbc:sqlite:never-opened.db"
SOURCE = {"plugin_name": "Jdbc", "url": URL, "table_path": "t"}
SINK = {"plugin_name": "Jdbc", "url": URL, "generate_sink_sql": True, "table": "u"}
FAKE = {"plugin_name": "FakeSource", "schema": {"fields": {"id": "int"}}}
CAPTURE = {"plugin_name": "MySQL-CDC", "url": "jdbc:mysql://127.0.0.1/d", "username": "u", "password": "secret"}
CAPTURE |= {"table-names": ["d.t"], "stop.mode": "latest"}
EVENT_TIME = {"plugin_name": "Metadata", "metadata_fields": {"EventTime": "at"}}


def sql(items):
    return {"plugin_name": "Sql", "query": f"SELECT {items} FROM t"}


@pytest.mark.parametrize(
    ("blocks", "words"),
    [
        ((SOURCE, {"plugin_name": "Console"}), "Console cannot be read back"),
        ((FAKE, SINK), "FakeSource cannot be read a second time"),
        ((CAPTURE | {"format": "COMPATIBLE_DEBEZIUM_JSON"}, SINK), "gives messages"),
        ((SOURCE, SINK, sql("id, UPPER(uuid()) AS u")), "calls UUID"),
        ((SOURCE, SINK, sql("id, CURRENT_TIMESTAMP AS at")), "calls CURRENT_TIMESTAMP"),
        ((SOURCE, SINK, sql("RAND() AS r")), "calls RAND"),
        ((SOURCE, SINK, {"plugin_name": "RowKindExtractor"}), "history"),
        ((CAPTURE, SINK, {"plugin_name": "FilterRowKind", "exclude_kinds": ["DELETE"]}), "drops changes"),
        ((CAPTURE, SINK, EVENT_TIME), "adds EventTime"),
        ((SOURCE | {"plugin_output": "a"}, [SINK | {"plugin_input": "a"}] * 2), "write to the same table"),
    ],
)
def test_it_is_refused_only_if_it_asks_to_be_verified(verify, blocks, words):
    verify.plan(*blocks)

    with pytest.raises(ConfigError, match=words):
        verify.plan(*blocks, job__verify="after")


@pytest.mark.parametrize("transform", [sql("RAND(id) AS r, 'now()' AS now"), EVENT_TIME])
def test_what_only_looks_as_if_it_varied_is_accepted(verify, transform):
    verify.plan(SOURCE, SINK, transform, job__verify="after")
