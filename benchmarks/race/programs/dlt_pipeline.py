"""Runs in the peers' virtualenv. Its argument is the plan that `contestants/dlt.py` makes, as JSON."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import dlt


def main(plan: dict[str, Any]) -> None:
    source = plan["source"]
    if "csv" not in source:
        resource = table(source, plan["flags"])
    else:
        resource = (whole_file if plan["format"] == "csv" else batches)(source["csv"], source["fields"])
    resource.apply_hints(**plan["hints"])
    destination = getattr(dlt.destinations, plan["destination"])(plan["address"])
    pipeline = dlt.pipeline("race", destination=destination, dataset_name=plan["dataset"])
    pipeline.run(resource, loader_file_format=plan["format"])


def table(arguments: dict[str, Any], flags: list[str]) -> Any:
    """`flags` are the columns that arrive as numbers, and are to be booleans."""
    from dlt.sources.sql_database import sql_table

    def in_slices(rows: Any) -> Iterator[Any]:
        """One Arrow table would become one file, and have one loader."""
        for name in flags:
            rows = rows.set_column(rows.schema.get_field_index(name), name, rows[name].cast("bool"))
        for start in range(0, len(rows), arguments["chunk_size"]):
            yield rows.slice(start, arguments["chunk_size"])

    def correct_types(reflected: Any) -> None:
        from sqlalchemy import Boolean, Double

        for name in flags:
            reflected.c[name].type = Boolean()
        for column in reflected.c:
            if isinstance(column.type, Double):
                column.type = Double()  # SQLAlchemy would round MySQL's to ten places.

    return sql_table(table="orders", table_adapter_callback=correct_types, **arguments).add_yield_map(in_slices)


@dlt.resource(name="orders")
def whole_file(path: str, fields: dict[str, str]) -> Iterator[Any]:
    """dlt hands an imported file to COPY without parsing it."""
    types = {"int": "bigint", "decimal(12,2)": "decimal", "string": "text", "boolean": "bool"}
    columns = [{"name": name, "data_type": types.get(kind, kind)} for name, kind in fields.items()]
    yield dlt.mark.with_file_import(path, "csv", hints=dlt.mark.make_hints(columns=columns))


@dlt.resource(name="orders")
def batches(path: str, fields: dict[str, str]) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import csv

    types = {"bigint": "int64", "int": "int32", "date": "date32", "timestamp": "timestamp[us]"}
    columns = {
        name: pa.decimal128(12, 2) if kind == "decimal(12,2)" else pa.type_for_alias(types.get(kind, kind))
        for name, kind in fields.items()
    }
    converting = csv.ConvertOptions(column_types=columns, strings_can_be_null=True)
    yield from csv.open_csv(path, csv.ReadOptions(block_size=16 << 20), convert_options=converting)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
