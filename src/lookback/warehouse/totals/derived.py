"""The SQL of `derived` columns: what is allowed, and where DuckDB gives the same value as Spark."""

from collections.abc import Mapping
from enum import Enum, auto

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from lookback.errors import LookbackError

OTHER_ROWS = (exp.Window, exp.AggFunc, exp.Query, exp.UDTF, exp.Explode)
CLOCK = (exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.Localtimestamp)
CHANCE = (exp.Rand, exp.Randn, exp.Randstr, exp.Shuffle, exp.Uniform, exp.Uuid)


def checked(name: str, sql: str) -> str:
    """The expression as it is run, where a division by 0 gives null."""
    try:
        expression = sqlglot.parse_one(sql, "spark")
    except SqlglotError as error:
        cause = str(error).partition("\n")[0]
        raise LookbackError(f"The derived column {name} is not one SQL expression: {cause}") from None
    if expression.find(*OTHER_ROWS):
        raise LookbackError(
            f"The derived column {name} reads other rows than its own. Declare a measure, a statistic or an attribute, "
            "or put SQL around the call."
        )
    if not is_repeatable(expression):
        raise LookbackError(
            f"The derived column {name} would change each time it is read. For now, use event_timestamp."
        )
    if not expression.find(exp.Div):
        return f"({sql}\n    )" if "--" in sql else f"({sql})"
    root = exp.paren(expression)
    for division in reversed(list(root.find_all(exp.Div))):
        division.replace(exp.Anonymous(this="try_divide", expressions=[division.this, division.expression]))
    return root.sql("spark")


def is_repeatable(expression: exp.Expr) -> bool:
    """Whether it is free of the clock and of chance."""
    # sqlglot has no class for now(), and takes current_time without brackets for a column.
    calls = {call.name.lower() for call in expression.find_all(exp.Anonymous)}
    columns = {column.name.lower() for column in expression.find_all(exp.Column)}
    return not (expression.find(*CLOCK, *CHANCE) or "now" in calls or "current_time" in columns)


class Kind(Enum):
    NULL = auto()
    INTEGER = auto()
    FRACTION = auto()  # a literal such as 0.5, which is a decimal in both engines
    DECIMAL = auto()
    DOUBLE = auto()
    BOOLEAN = auto()
    TEXT = auto()
    INSTANT = auto()
    DATE = auto()


class NotAlikeError(Exception):
    """DuckDB is not known to give Spark's result."""


NUMBERS = (Kind.INTEGER, Kind.FRACTION, Kind.DECIMAL, Kind.DOUBLE)  # each can hold those before it
KINDS = {
    "int": Kind.INTEGER,
    "bigint": Kind.INTEGER,
    "decimal": Kind.DECIMAL,
    "double": Kind.DOUBLE,
    "boolean": Kind.BOOLEAN,
    "string": Kind.TEXT,
    "timestamp": Kind.INSTANT,
    "date": Kind.DATE,
}


def kind_of(node: exp.Expr, types: Mapping[str, str]) -> Kind:
    """The kind of an expression's value, given Spark's type of each column. Raises NotAlikeError for any other SQL."""
    if isinstance(node, exp.Column) and not node.table:
        return _required(KINDS.get(types.get(node.name.lower(), "").partition("(")[0]))
    if isinstance(node, exp.Literal):
        return _kind_of_literal(node)
    if isinstance(node, exp.Cast):
        source, target = kind_of(node.this, types), KINDS.get(node.to.sql("spark").lower())
        widens = target == Kind.DOUBLE and source in NUMBERS
        counts = target == Kind.INTEGER and (source == Kind.BOOLEAN or node.this.is_int)
        return _required(target if widens or counts else None)
    if isinstance(node, exp.Case):
        _require_all([kind_of(branch.this, types) for branch in node.args["ifs"]], Kind.BOOLEAN)
        values = [branch.args["true"] for branch in node.args["ifs"]] + [node.args.get("default") or exp.null()]
        return _required(None if node.this else _common([kind_of(value, types) for value in values]))
    return _kind_of_call(node, [kind_of(operand, types) for operand in node.iter_expressions()])


def _kind_of_literal(node: exp.Literal) -> Kind:
    if node.is_string:
        return _required(Kind.TEXT if node.name.isprintable() and "\\" not in node.name else None)
    if "e" in node.name.lower():
        return Kind.DOUBLE
    kind = Kind.INTEGER if node.is_int else Kind.FRACTION
    return _required(kind if len(node.name) <= 15 else None)  # a double holds 15 digits exactly


def _kind_of_call(node: exp.Expr, operands: list[Kind]) -> Kind:
    match node:
        case exp.Null():
            return Kind.NULL
        case exp.Boolean() | exp.Is():
            return Kind.BOOLEAN
        case exp.Paren() | exp.Coalesce() | exp.Greatest() | exp.Least():
            return _common(operands)
        case exp.If():
            _require_all(operands[:1], Kind.BOOLEAN)
            return _common(operands[1:])
        case exp.Nullif():
            _common(operands)
            return operands[0]
        case exp.And() | exp.Or() | exp.Not():
            return _require_all(operands, Kind.BOOLEAN)
        case (
            exp.EQ()
            | exp.NEQ()
            | exp.LT()
            | exp.LTE()
            | exp.GT()
            | exp.GTE()
            | exp.NullSafeEQ()
            | exp.Between()
            | exp.In()
        ):
            _common(operands)
            return Kind.BOOLEAN
        case exp.Neg() | exp.Abs():
            return _number(operands)
        case exp.Add() | exp.Sub() | exp.Mul():
            # The engines round long decimals differently.
            widest = _number(operands)
            return _required({Kind.FRACTION: Kind.DECIMAL, Kind.DECIMAL: None}.get(widest, widest))
        case exp.SafeDivide():
            # Spark divides decimals as decimals, and DuckDB as doubles.
            return _required(Kind.DOUBLE if _number(operands) in (Kind.INTEGER, Kind.DOUBLE) else None)
        case exp.Ln() | exp.Exp() | exp.Sqrt() | exp.Pow():
            _number(operands)
            return Kind.DOUBLE
        case exp.UnixMillis():
            _require_all(operands, Kind.INSTANT)
            return Kind.INTEGER
    raise NotAlikeError


def _common(kinds: list[Kind]) -> Kind:
    """The engines disagree on how to mix text, numbers and times."""
    known = set(kinds) - {Kind.NULL}
    return _number(list(known)) if len(known) > 1 else next(iter(known), Kind.NULL)


def _number(kinds: list[Kind]) -> Kind:
    return _required(max(kinds, key=NUMBERS.index) if set(kinds) <= set(NUMBERS) else None)


def _require_all(kinds: list[Kind], wanted: Kind) -> Kind:
    return _required(wanted if set(kinds) == {wanted} else None)


def _required(kind: Kind | None) -> Kind:
    if kind is None:
        raise NotAlikeError
    return kind
