import pyarrow as pa
import pytest

from qanat.connectors.formats.cells.inference import Inference
from qanat.connectors.formats.layout import Layout


def inferred(texts, **options):
    """The same whether the values come at once or one by one, in either order."""
    types = set()
    for groups in ([texts], [[text] for text in texts], [[text] for text in reversed(texts)]):
        inference = Inference(Layout(**options))
        for group in groups:
            inference.see(pa.array(group, pa.string()))
        types.add(str(inference.type))
    (type_,) = types
    return type_


@pytest.mark.parametrize(
    ("type_", "texts"),
    [
        ("string", [None, "", " "]),
        ("boolean", ["true", "FALSE", None]),
        ("bigint", ["0", "-1", "", str(2**63 - 1)]),
        ("decimal(38, 0)", ["1", str(2**63)]),
        ("decimal(38, 2)", ["1", "-0.50"]),
        ("decimal(76, 30)", ["1" * 20, "0." + "1" * 30]),
        ("double", ["1.5", "1e-7", "1.0E10", "NaN", "0.30000000000000004"]),
        ("date", ["2024-01-02"]),
        ("time", ["03:04:05.5"]),
        ("timestamp", ["2024-01-02", "2024-01-02T03:04:05.123456789"]),
        ("timestamp_tz", ["2024-01-02T03:04:05Z"]),
    ],
)
def test_a_column_takes_the_first_type_that_holds_all_of_it(type_, texts):
    assert inferred(texts) == type_


@pytest.mark.parametrize("odd", ["007", " 1", "+1", "-0", "1,234", "12E3", "0x10", "1.", "true", "1" * 77, "1e+999"])
def test_a_number_whose_spelling_would_be_lost_keeps_its_column_text(odd):
    assert inferred(["1", odd]) == "string"


@pytest.mark.parametrize(
    "texts",
    [["1e-7", "12345678901234567891"], ["2024-02-30"], ["01/02/2024"], ["2024-01-02T03:04:05+08:00"], ["10:30"]],
)
def test_nothing_is_rounded_or_guessed(texts):
    assert inferred(texts) == "string"


def test_the_jobs_formats_are_taken_into_account():
    assert inferred(["01/02/2024"], date_format="dd/MM/yyyy") == "date"
    assert inferred(["1,25", "3"], decimal_separator=",") == "decimal(38, 2)"
    assert inferred(["1.250"], decimal_separator=",") == "bigint"
    assert inferred(["1.25"], decimal_separator=",") == "string"
