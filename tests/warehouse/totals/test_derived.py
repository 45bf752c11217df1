"""Whatever DuckDB is trusted with, it computes as Spark does."""

import math
import random
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pytest

from lookback.errors import LookbackError
from lookback.warehouse.totals import derived, portable

TYPES = {"n": "bigint", "k": "int", "x": "double", "s": "string", "b": "boolean", "t": "timestamp"}
VALUES = {
    "n": [0, 1, -7, 1000, None],
    "k": [0, 3, -2, None],
    "x": [0.0, 2.5, -0.5, 1e-9, None],
    "s": ["", "a", "B", "é", "7", None],
    "b": [True, False, None],
    "t": [datetime(1969, 12, 31, 23, 59, 59, 999_500, UTC), datetime(2020, 1, 1, tzinfo=UTC), None],
}
TERMS = [*"nnkkxxxsbt", "0", "2", "0.5", "1e3", "'a'", "null", "true"]
FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ["+", "-", "*", "/", "/", "%", "<", ">=", "=", "!=", "<=>", "and", "or", "||"]),
    *(f"{name}({{}})" for name in ["abs", "ln", "sqrt", "double", "int", "bigint", "round", "floor", "unix_millis"]),
    *(f"{name}({{}}, {{}})" for name in ["coalesce", "greatest", "least", "nullif", "try_divide"]),
    *["(- {})", "(not {})", "({} is null)", "({} between {} and {})", "({} in ({}, {}))", "if({}, {}, {})"],
    *["case when {} then {} end", "case when {} then {} else {} end", "pow({}, 2)", "exp(least({}, 9))"],
]


def expression(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(TERMS)
    form = rng.choice(FORMS)
    return form.format(*(expression(rng, depth - 1) for _ in range(form.count("{}"))))


def for_duckdb(sql):
    formulas = f"""windows as (select {", ".join(TYPES)} from looked_up),
        y__added as (select *, {derived.checked("y", sql)} as y from windows) select y from y__added"""
    return portable.for_duckdb(formulas, [], TYPES)[0]


@pytest.mark.slow
def test_seeded_expressions_have_the_same_values_in_both_engines(spark):
    rng = random.Random(0)
    columns = {name: [rng.choice(values) for _ in range(200)] for name, values in VALUES.items()}
    rows = pa.table(columns | {"k": pa.array(columns["k"], pa.int32()), "__row": range(200)})
    trusted = {sql: steps for sql in {expression(rng, 3) for _ in range(6000)} if (steps := for_duckdb(sql))}
    assert len(trusted) > 250

    select = [f"{derived.checked('y', sql)} as y{number}" for number, sql in enumerate(trusted)]
    in_spark = spark.createDataFrame(rows).selectExpr("__row", *select).toArrow().sort_by("__row")
    connection = duckdb.connect()
    connection.register("looked_up", rows)
    for (sql, steps), expected in zip(trusted.items(), in_spark.columns[1:], strict=True):
        found = connection.sql(f"select y from (with {steps}) order by __row").to_arrow_table()["y"]
        for ours, sparks in zip(found.to_pylist(), expected.to_pylist(), strict=True):
            if isinstance(sparks, float) and ours is not None:
                assert math.isclose(ours, sparks, rel_tol=1e-14) or (math.isnan(ours) and math.isnan(sparks)), sql
            else:
                assert ours == sparks, sql


@pytest.mark.parametrize("sql", ["n / 3.0", "int(x)", "s = 7", "round(x)", "n % 2", "substr(s, 0, 1)", "hash(n)"])
def test_sql_that_the_engines_read_differently_is_left_to_spark(sql):
    assert for_duckdb(sql) is None


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("x - avg(x) over ()", "reads other rows"),
        ("(select max(x) from elsewhere)", "reads other rows"),
        ("datediff(current_date, t)", "would change each time"),
        ("x + rand()", "would change each time"),
        ("x +", "is not one SQL expression"),
    ],
)
def test_what_is_not_a_function_of_the_row_is_refused(sql, message):
    with pytest.raises(LookbackError, match=message):
        derived.checked("y", sql)
