"""The deliberate differences from SeaTunnel that a job's file shows it will meet. docs/migrating.md has them all."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from qanat.connectors.cdc.options import CaptureOptions
from qanat.connectors.formats.options import Writing
from qanat.connectors.jdbc.address import Product
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.source_options import JdbcSourceOptions
from qanat.connectors.kafka.source.options import KafkaSourceOptions
from qanat.connectors.kafka.source.table import StartMode
from qanat.connectors.options import Options
from qanat.connectors.storage.s3_options import S3Connection
from qanat.plan.model import Plan
from qanat.plan.plugins import all_options
from qanat.transforms.sql.options import SqlOptions
from qanat.transforms.sql.syntax import Call, Literal, Node, Operation

_PLAIN_LIKE = re.compile(r"[%_]?[^%_.*+?^$|\\()\[\]{}]*[%_]?")
_CALCULATING_FUNCTIONS = ("ABS", "CEIL", "CEILING", "FLOOR", "MOD", "ROUND", "TRUNC", "TRUNCATE")


@dataclass(frozen=True)
class Difference:
    name: str
    """Public: it stands in the report's JSON."""
    how: str
    is_met_by: Callable[[Options], bool]


def differences_in(plan: Plan) -> dict[Difference, str]:
    """Each with the place of the first block that meets it."""
    met: dict[Difference, str] = {}
    for plugin in (plugin for pipeline in plan.pipelines for plugin in pipeline.plugins):
        for options in all_options(plugin):
            for difference in DIFFERENCES:
                if difference.is_met_by(options):
                    met.setdefault(difference, plugin.at)
    return met


def _reads_mysql_flags(options: Options) -> bool:
    is_mysql = isinstance(options, JdbcSourceOptions | CaptureOptions) and options.address().product is Product.MYSQL
    return is_mysql and "int_type_narrowing" not in options.model_fields_set


def _leaves_schema_changes_to_us(options: Options) -> bool:
    return isinstance(options, CaptureOptions) and options.takes_snapshots() and options.chosen_policy is None


def _may_start_without_offsets(options: Options) -> bool:
    if not isinstance(options, KafkaSourceOptions) or "auto.offset.reset" in options.java_properties:
        return False
    return any(table.start_mode is StartMode.GROUP_OFFSETS for table in options.tables)


def _asks_for_xa(options: Options) -> bool:
    return isinstance(options, JdbcSinkOptions) and options.must_hold_checkpoint()


def _nodes_of(options: Options) -> list[Node]:
    if not isinstance(options, SqlOptions):
        return []
    from qanat.transforms.sql.parsing import parse

    return list(parse(options.query).walk())


def _operations_of(options: Options) -> list[Operation]:
    return [node for node in _nodes_of(options) if isinstance(node, Operation)]


def _calls_of(options: Options, *functions: str) -> list[Call]:
    return [node for node in _nodes_of(options) if isinstance(node, Call) and node.function in functions]


def _calculates(options: Options) -> bool:
    has_operator = any(operation.operator in ("+", "-", "*", "/", "%") for operation in _operations_of(options))
    return has_operator or bool(_calls_of(options, *_CALCULATING_FUNCTIONS))


def _counts_weeks_or_months(options: Options) -> bool:
    units = (unit for call in _calls_of(options, "DATEDIFF") for unit in call.operands[2:])
    may_be_month = (not isinstance(unit, Literal) or str(unit.value).upper() == "MONTH" for unit in units)
    return bool(_calls_of(options, "WEEK")) or any(may_be_month)


def _meets_a_null_quirk(options: Options) -> bool:
    counts = (len(call.operands) for call in _calls_of(options, "REGEXP_SUBSTR"))
    return bool(_calls_of(options, "SIGN")) or any(3 <= count <= 5 for count in counts)


def _has_odd_like(options: Options) -> bool:
    patterns = (each.operands[1] for each in _operations_of(options) if each.operator.endswith("LIKE"))
    return any(not (isinstance(each, Literal) and _PLAIN_LIKE.fullmatch(str(each.value))) for each in patterns)


def _counts_on_an_instance_role(options: Options) -> bool:
    return isinstance(options, S3Connection) and not (options.settings().access_key or options.settings().provider)


def _asks_for_columnar_lzo(options: Options) -> bool:
    return isinstance(options, Writing) and options.codec is not options.codec_asked_for


DIFFERENCES = (
    Difference(
        "tinyint-1", "A TINYINT(1) column is read as an integer, unless int_type_narrowing = true", _reads_mysql_flags
    ),
    Difference("no-xa", "is_exactly_once uses a table in the target, _qanat_commits, and not XA", _asks_for_xa),
    Difference("cdc-schema", "Schema changes and truncations are applied to the target", _leaves_schema_changes_to_us),
    Difference("kafka-start", "A consumer group with no offsets starts at the earliest", _may_start_without_offsets),
    Difference("sql-arithmetic", "In SQL, decimals are exact and an integer that overflows is an error", _calculates),
    Difference("sql-dates", "WEEK and DATEDIFF in months count as in 2.3.13, not 2.3.8", _counts_weeks_or_months),
    Difference(
        "sql-nulls", "SIGN of null is null, and REGEXP_SUBSTR with 3 to 5 arguments is not", _meets_a_null_quirk
    ),
    Difference("sql-like", "LIKE is standard SQL, with no regular expression inside", _has_odd_like),
    Difference("s3-role", "S3File uses the instance's role only if the job names it", _counts_on_an_instance_role),
    Difference("no-columnar-lzo", "Parquet and ORC are written with Snappy in place of LZO", _asks_for_columnar_lzo),
)
