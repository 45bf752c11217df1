"""A model's formulas for DuckDB, where it is known to compute them as Spark does."""

from collections.abc import Iterable, Mapping

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from lookback.warehouse.totals.derived import NotAlikeError, kind_of
from lookback.warehouse.totals.stored import ROW

DERIVED = "__added"  # ends the name of a step that adds a derived column

# What the shipped macros write, on whole numbers and doubles. The oracle holds the engines equal on each.
STRUCTURE = (exp.With, exp.CTE, exp.Select, exp.From, exp.Join, exp.Group, exp.Subquery, exp.Table, exp.TableAlias)
TERMS = (exp.Alias, exp.Column, exp.Identifier, exp.Star, exp.Literal, exp.Null, exp.Boolean, exp.Paren, exp.DataType)
LOGIC = (exp.And, exp.EQ, exp.LT, exp.GT, exp.GTE, exp.Is, exp.Case, exp.If, exp.Coalesce, exp.Least)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.SafeDivide, exp.Floor, exp.Pow, exp.Sqrt, exp.Cast)
DATES = (exp.DateFromUnixDate, exp.TsOrDsToDate, exp.Year, exp.Month, exp.WeekOfYear, exp.Day, exp.LastDay)
AGGREGATES = (exp.Min, exp.Max, exp.ArgMin, exp.ArgMax, exp.Sum, exp.Variance, exp.StddevSamp, exp.Mode)
LISTS = (exp.Explode, exp.ArraySize, exp.ArrayUniqueAgg, exp.ApproxQuantile)
KNOWN = {exp.Where, *STRUCTURE, *TERMS, *LOGIC, *ARITHMETIC, *DATES, *AGGREGATES, *LISTS}
EXACT_PERCENTILE = "2147483647"

# Where sqlglot's translation differs from Spark. Sums are ordered, so that threads cannot change their last digits.
SPELLINGS: dict[type[exp.Expr], str] = {
    exp.SafeDivide: "(({this}) / nullif(({expression}), 0))",
    exp.Ln: "ln(case when ({this}) > 0 then {this} end)",
    exp.Sqrt: "sqrt(case when ({this}) < 0 then 'nan'::double else {this} end)",
    exp.UnixMillis: "((epoch_us({this}) - (epoch_us({this}) % 1000 + 1000) % 1000) // 1000)",
    exp.Sum: "sum({this} order by {this})",
    exp.Variance: "var_samp({this} order by {this})",
    exp.StddevSamp: "stddev_samp({this} order by {this})",
    exp.Mode: "mode({this} order by {this})",
    exp.ApproxQuantile: (
        "list_sort(list({this}) filter (where {this} is not null))"
        "[greatest(ceil({quantile}::double * count({this})), 1)::bigint]"
    ),
    exp.ArraySize: "coalesce(len({this}), 0)",
}


def for_duckdb(
    formulas: str, edges: Iterable[str], types: Mapping[str, str]
) -> tuple[str | None, dict[str, list[str]]]:
    """The steps from `looked_up` to the model's rows with their ROW, and the totals that they read at each edge.

    There are none if any of it is SQL that only Spark is trusted with. `types` are Spark's, of the model's columns.
    """
    try:
        query = sqlglot.parse_one(f"with {formulas}", "spark")
        steps = {step.alias: step.this for step in query.find_all(exp.CTE)}
        _require_alike(query, steps, types)
    except (SqlglotError, NotAlikeError):
        return None, {}

    names = [[part.name for part in column.parts] for column in steps["windows"].find_all(exp.Column)]
    read = {edge: sorted({name[1] for name in names if name[0] == edge and len(name) > 1}) for edge in edges}
    for select in (steps["windows"], query):
        select.append("expressions", exp.column(ROW))
    for node in reversed(list(query.find_all(*SPELLINGS))):
        operands = {name: _sql(value) for name, value in node.args.items() if isinstance(value, exp.Expr)}
        node.replace(exp.Var(this=SPELLINGS[type(node)].format(**operands)))
    return _sql(query).removeprefix("WITH "), read


def _require_alike(query: exp.Expr, steps: Mapping[str, exp.Select], types: Mapping[str, str]) -> None:
    derived = [step.expressions[-1] for name, step in steps.items() if name.endswith(DERIVED)]
    for column in derived:
        kind_of(column.this, types)
    checked = set(map(id, derived))
    for node in query.walk(prune=lambda node: id(node) in checked):
        if type(node) not in KNOWN or (isinstance(node, exp.ApproxQuantile) and not _is_exact_percentile(node)):
            raise NotAlikeError
    if "windows" not in steps:
        raise NotAlikeError


def _is_exact_percentile(node: exp.ApproxQuantile) -> bool:
    return node.args["quantile"].is_number and node.text("accuracy") == EXACT_PERCENTILE


def _sql(node: exp.Expr) -> str:
    return node.sql("duckdb", identify=True, comments=False)
