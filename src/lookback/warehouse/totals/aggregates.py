"""What a task predicts, taken apart into aggregates that running totals can hold and a formula on those."""

from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types

from lookback.errors import LookbackError
from lookback.warehouse.totals import derived

MEASURES = {exp.Sum: "sum", exp.Count: "count", exp.CountIf: "count_if"}
STATISTICS = {
    exp.Avg: "mean",
    exp.Min: "min",
    exp.Max: "max",
    exp.Stddev: "stddev",
    exp.StddevSamp: "stddev",
    exp.Variance: "variance",
}
SUPPORTED = "sum, count, count(distinct ...), count_if, bool_or, bool_and, avg, min, max, stddev and variance"


@dataclass(frozen=True)
class Aggregate:
    function: str  # as the feature macros name it
    argument: exp.Expr
    filter: exp.Expr | None

    @property
    def adds_up(self) -> bool:
        return self.function in MEASURES.values()

    @property
    def condition(self) -> exp.Expr | None:
        """What is true of the events that it counts, if not of all."""
        conditions = [part for part in (self.argument if self.function == "count_if" else None, self.filter) if part]
        return exp.and_(*conditions) if conditions else None

    @property
    def sql(self) -> str:
        call = f"{self.function}({as_sql(self.argument)})"
        return f"{call} filter (where {as_sql(self.filter)})" if self.filter else call


@dataclass(frozen=True)
class Parts:
    aggregates: dict[str, Aggregate]  # by their names in the formula
    formula: str

    @property
    def adds_up(self) -> bool:
        """Whether it is one sum or count and no more."""
        return any(self.formula == f"({name})" and part.adds_up for name, part in self.aggregates.items())


def parsed(sql: str, option: str) -> exp.Expr:
    """One expression of Spark's SQL."""
    try:
        expressions = sqlglot.parse(sql, "spark")
    except SqlglotError as error:
        cause = str(error).partition("\n")[0]
        raise LookbackError(f"{option} {sql!r} is not an SQL expression: {cause}") from None
    if len(expressions) != 1 or not isinstance(expression := expressions[0], exp.Condition | exp.Filter | exp.Window):
        raise LookbackError(f"{option} {sql!r} is not one SQL expression.")
    if expression.find(exp.Window, exp.Query):
        raise LookbackError(f"{option} takes no subquery or window function. Work that out in the staging model.")
    if not derived.is_repeatable(expression):
        raise LookbackError(
            f"{option} {sql!r} depends on the clock or on chance, so each build would give another answer."
        )
    return expression


def as_sql(expression: exp.Expr) -> str:
    return expression.sql("spark", comments=False, normalize_functions="lower")


def taken_apart(sql: str) -> Parts:
    """Over no events a sum or count is 0 and any other aggregate null. A condition that is then null is false."""
    root = exp.paren(parsed(sql, "--predict").transform(_as_counts))
    is_condition = annotate_types(root.copy()).is_type("boolean")
    names: dict[str, str] = {}
    aggregates: dict[str, Aggregate] = {}
    placed = set()
    for call in list(root.find_all(exp.AggFunc)):
        whole = call.parent if isinstance(call.parent, exp.Filter) else call
        aggregate = _aggregate(call, whole.expression.this if isinstance(whole, exp.Filter) else None)
        name = names.setdefault(aggregate.sql, f"aggregate_{len(names) + 1}")
        aggregates[name] = aggregate
        placed.add(id(whole.replace(exp.column(name))))
    loose = [column for column in root.find_all(exp.Column) if id(column) not in placed]
    if loose or not aggregates:
        raise LookbackError(
            f"--predict {sql!r} must be an aggregate of the events in the horizon"
            + (f", and {as_sql(loose[0])} stands outside any" if loose else "")
            + ". Write, for example, \"count_if(kind = 'quit') > 0\" or 'sum(amount)', or purchase, lapse or sales."
        )
    formula = derived.checked("label", as_sql(root.this))
    return Parts(aggregates, f"coalesce({formula}, false)" if is_condition else formula)


def _as_counts(node: exp.Expr) -> exp.Expr:
    """`bool_or` and `bool_and` are questions about a count."""
    call = node.this if isinstance(node, exp.Filter) else node
    if not isinstance(call, exp.LogicalOr | exp.LogicalAnd | exp.Any):
        return node
    is_every = isinstance(call, exp.LogicalAnd)
    count: exp.Expr = exp.CountIf(this=exp.not_(call.this) if is_every else call.this)
    if isinstance(node, exp.Filter):
        count = exp.Filter(this=count, expression=node.expression)
    return exp.paren(count.eq(0) if is_every else count > 0)


def _aggregate(call: exp.AggFunc, condition: exp.Expr | None) -> Aggregate:
    function, argument = (MEASURES | STATISTICS).get(type(call)), call.this
    if isinstance(argument, exp.Distinct):
        is_one_count = function == "count" and len(argument.expressions) == 1
        function, argument = "distinct" if is_one_count else None, argument.expressions[0]
    if function is None or argument is None or argument.find(exp.AggFunc) or call.args.get("expressions"):
        raise LookbackError(f"--predict cannot take {as_sql(call)}. Its aggregates are {SUPPORTED}, each of one value.")
    return Aggregate(function, argument, condition)
