"""Runs in the peers' virtualenv. Its argument is the plan that `contestants/dlt.py` makes, as JSON."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import dlt


def main(plan: dict[str, Any]) -> None:
    source = plan["source"]
    if "csv" not in source:
        resource = table(source)
    else:
        resource = (whole_file if plan["format"] == "csv" else batches)(source["csv"], source["fields"])
    resource.apply_hints(**plan["hints"])
    destination = getattr(dlt.destinations, plan["destination"])(plan["address"])
    pipeline = dlt.pipeline("race", destination=destination, dataset_name=plan["dataset"])
    pipeline.run(resource, loader_file_format=plan["format"])


def table(arguments: dict[str, Any]) -> Any:
    from dlt.sources.sql_database import sql_table

    return sql_table(table="orders", **arguments)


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
