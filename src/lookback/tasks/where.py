"""A task's `where`: Spark SQL on its features, turned into a condition that a saved model can evaluate by itself."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

import pandas as pd
from sqlglot import exp

from lookback.errors import LookbackError
from lookback.modelling.conditions import Expression
from lookback.modelling.encoding import DateAs, Encoding, day_number
from lookback.warehouse.totals.aggregates import as_sql, parsed

COMPARISONS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
BINARY: dict[type, str] = {exp.And: "and", exp.Or: "or", exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
OTHERS = (exp.Paren, exp.Not, exp.Neg, exp.In, exp.Between, exp.Is, exp.Coalesce, exp.Cast, exp.DataType)
TERMS = (exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null)
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "t"), 1) | dict.fromkeys(("no", "n", "false", "f"), 0)
ELSEWHERE = "Work it out as a column of the feature model, and name that."


@dataclass(frozen=True)
class Where:
    sql: str
    tree: exp.Expr

    @classmethod
    def parse(cls, sql: str) -> "Where":
        tree = parsed(sql, "--where")
        for node in tree.walk():
            is_odd_cast = isinstance(node, exp.Cast) and not (
                node.this.is_string and node.to.is_type("date", "timestamp", "timestamptz")
            )
            if type(node) not in (*COMPARISONS, *BINARY, *OTHERS, *TERMS) or is_odd_cast:
                raise LookbackError(
                    f"--where cannot take {as_sql(node)}. It has features, values, arithmetic, comparisons, in, "
                    f"between, is null, coalesce, and, or and not. {ELSEWHERE}"
                )
        return cls(sql, tree)

    def features(self, among: Collection[str]) -> list[str]:
        """Those that it names."""
        return list(dict.fromkeys(_feature(column, among) for column in self.tree.find_all(exp.Column)))

    def texts(self) -> set[str]:
        """The values that a category may be compared with."""
        return {literal.name for literal in self.tree.find_all(exp.Literal)}

    def condition(self, encoding: Encoding) -> Expression:
        """The encoding must have a code for each of `texts`."""
        return _Translation(encoding).of(self.tree)


def find_feature(name: str, among: Collection[str], option: str) -> str:
    """A feature of a further view may be named with or without its source, and a column as the file's header had it."""

    def bare(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    source, _, wanted = name.replace(".", ":").rpartition(":")
    for feature in sorted(among, key=lambda feature: feature.rpartition(":")[2] != wanted):
        view, _, own = feature.rpartition(":")
        if bare(own) == bare(wanted) and source in ("", view, view.removesuffix("_features")):
            return feature
    close = difflib.get_close_matches(name, list(among), n=3)
    hint = f" Did you mean {' or '.join(close)}?" if close else ""
    raise LookbackError(f"{option} names {name}, which is not among the task's features.{hint}")


def _feature(column: exp.Column, among: Collection[str]) -> str:
    return find_feature(".".join(part.name for part in column.parts), among, "--where")


@dataclass(frozen=True)
class _Translation:
    encoding: Encoding

    def of(self, node: exp.Expr) -> Expression:
        if type(node) in COMPARISONS:
            return self._comparison(COMPARISONS[type(node)], node.this, node.expression)
        if type(node) in BINARY:
            return [BINARY[type(node)], self.of(node.this), self.of(node.expression)]
        match node:
            case exp.Paren():
                return self.of(node.this)
            case exp.Not():
                return ["not", self.of(node.this)]
            case exp.Neg():
                return ["-", ["value", 0], self.of(node.this)]
            case exp.Coalesce():
                return _joined("coalesce", [self.of(value) for value in (node.this, *node.expressions)])
            case exp.In() if node.expressions:
                return _joined("or", [self._comparison("=", node.this, value) for value in node.expressions])
            case exp.Between():
                low, high = node.args["low"], node.args["high"]
                return ["and", self._comparison(">=", node.this, low), self._comparison("<=", node.this, high)]
            case exp.Is():
                return self._is(node)
            case exp.Column() if not self._special(node):
                return ["feature", _feature(node, self.encoding.features)]
            case exp.Boolean():
                return ["value", int(node.this)]
            case exp.Literal() if node.is_number:
                return ["value", float(node.name)]
        raise LookbackError(f"--where uses {as_sql(node)} as a number or a condition, which it is not. {ELSEWHERE}")

    def _special(self, node: exp.Expr) -> str | None:
        """The feature, if this is a category or a date, whose numbers in a matrix are not its values."""
        if isinstance(node, exp.Column):
            feature = _feature(node, self.encoding.features)
            return feature if feature in self.encoding.codes or feature in self.encoding.dates else None
        return None

    def _is(self, node: exp.Is) -> Expression:
        feature = self._special(node.this)
        if isinstance(node.expression, exp.Null):
            tested = ["is null", ["feature", feature] if feature else self.of(node.this)]
        else:
            tested = ["coalesce", ["=", self.of(node.this), self.of(node.expression)], ["value", 0]]
        return ["not", tested] if node.args.get("negate") else tested

    def _comparison(self, operator: str, left: exp.Expr, right: exp.Expr) -> Expression:
        return [operator, self._side(left, right, operator), self._side(right, left, operator)]

    def _side(self, node: exp.Expr, other: exp.Expr, operator: str) -> Expression:
        literal = node.this if isinstance(node, exp.Cast) else node
        if (own := self._special(node)) and isinstance(other, exp.Literal | exp.Cast):
            return ["feature", own]
        if not isinstance(literal, exp.Literal):
            return self.of(node)
        feature = self._special(other)
        if feature is None:
            return ["value", YES_OR_NO[literal.name.lower()]] if literal.name.lower() in YES_OR_NO else self.of(node)
        if feature in self.encoding.codes and operator in ("=", "!="):
            return ["value", self.encoding.codes[feature][literal.name]]
        moment = pd.to_datetime(literal.name, format="ISO8601", errors="coerce")
        if self.encoding.dates.get(feature) == DateAs.DAY and literal.is_string and pd.notna(moment):
            return ["value", day_number(moment.to_pydatetime())]
        raise LookbackError(f"--where cannot compare {feature} with {as_sql(node)} by {operator}. {ELSEWHERE}")


def _joined(operator: str, operands: list[Expression]) -> Expression:
    """As a balanced tree, since a file of JSON may be only so deep."""
    if len(operands) <= 2:
        return reduce(lambda left, right: [operator, left, right], operands)
    middle = len(operands) // 2
    return [operator, _joined(operator, operands[:middle]), _joined(operator, operands[middle:])]
