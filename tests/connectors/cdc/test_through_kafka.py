import pytest

from tests.connectors.cdc.rig import STREAMING, contents
from tests.support.waiting import wait_until


@pytest.mark.parametrize("format_", ["debezium_json", "compatible_debezium_json"])
def test_changes_pass_through_a_topic_into_another_table(from_postgres, kafka, format_):
    capture, topic = from_postgres, kafka.topic(3)
    capture.create(columns="id int PRIMARY KEY, at timestamp, price numeric(5, 2)")
    capture.source.execute("INSERT INTO t SELECT n, '1970-01-10 00:00:05.25', n / 4.0 FROM generate_series(1, 20) n")
    is_compatible = format_.startswith("compatible")
    sink = kafka.options(topic, format=format_, semantics="EXACTLY_ONCE")
    capture.follow(sink=sink, format=format_ if is_compatible else "default")
    capture.source.execute("UPDATE t SET id = -id WHERE id < 5; UPDATE t SET price = 9.99; DELETE FROM t WHERE id > 15")

    fields = {"id": "int", "at": "timestamp", "price": "decimal(5, 2)"}
    source = kafka.options(topic, format="debezium_json", start_mode="earliest", schema={"fields": fields})
    source["debezium_record_include_schema"] = is_compatible
    sink = capture.target.options(plugin_name="Jdbc", generate_sink_sql=True, table="t", primary_keys=["id"])
    capture.qanat.start("run", capture.qanat.job(source, sink, STREAMING))
    wait_until(lambda: contents(capture.target, "t") == contents(capture.source, "t"), "the target to be equal")
