"""A condition as SQL for Spark and for DuckDB.

Only comparisons of columns and literals are taken. Each name and each text is written out anew, so nothing of what
the user typed reaches SQL or Jinja as it is.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from sqlglot import exp

from lookback.errors import LookbackError
from lookback.loading.values.columns import YES_OR_NO
from lookback.loading.where import (
    ARITHMETIC,
    DATE,
    EQUALITIES,
    NUMBER,
    ORDERINGS,
    TEXT_FUNCTIONS,
    TYPE_OF_KIND,
    Condition,
    EitherQuote,
    operands_of,
    shared_type,
)
from lookback.warehouse.sql import SPARK, Dialect

OPERATORS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.NullSafeEQ: "is not distinct from",
    exp.NullSafeNEQ: "is distinct from",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.And: "and",
    exp.Or: "or",
}
WORDS = {"string": "text", "decimal": "a number", "date": "a date", "flag": "true or false"}


def write(condition: Condition, dialect: Dialect, stored: Mapping[str, str]) -> str:
    """`stored` gives the name of each header's column."""
    return _Writer(condition, dialect, stored).condition(condition.tree)


@dataclass(frozen=True)
class _Writer:
    """The two engines spell all of this alike, but for names, texts and instants."""

    where: Condition
    dialect: Dialect
    stored: Mapping[str, str]

    def condition(self, node: exp.Expr) -> str:
        shared = shared_type(operands_of(node), self.where.kinds) or "string"
        match node:
            case exp.Paren():
                return f"({self.condition(node.this)})"
            case exp.And() | exp.Or():
                return f"{self.condition(node.this)} {OPERATORS[type(node)]} {self.condition(node.expression)}"
            case exp.Not() if isinstance(node.this, exp.In | exp.Is | exp.Between):
                return self._test(node.this, negated=True)
            case exp.Not():
                return f"not ({self.condition(node.this.unnest())})"
            case exp.In() | exp.Is() | exp.Between() | exp.Like() | exp.ILike():
                return self._test(node, negated=False)
            case exp.EQ() | exp.NEQ() if node.expression.is_string and not node.expression.name:
                # Blank text is stored as null.
                return self._test(exp.Is(this=node.this.copy(), expression=exp.Null()), isinstance(node, exp.NEQ))
            case exp.Binary() if isinstance(node, (*EQUALITIES, *ORDERINGS)):
                return f"{self.value(node.this, shared)} {OPERATORS[type(node)]} {self.value(node.expression, shared)}"
            case exp.Column():
                return f"{self.value(node, 'flag')} = 1"
            case exp.Boolean():
                return str(node.this).lower()
        raise self._unknown(node)

    def _test(self, node: exp.Expr, negated: bool) -> str:
        shared = shared_type(operands_of(node), self.where.kinds) or "string"
        tested, negation = self.value(node.this, shared), "not " if negated != bool(node.args.get("negate")) else ""
        match node:
            case exp.In() if node.expressions:
                return f"{tested} {negation}in ({', '.join(self.value(item, shared) for item in node.expressions)})"
            case exp.Between() if not node.args.get("symmetric"):
                low, high = (self.value(node.args[end], shared) for end in ("low", "high"))
                return f"{tested} {negation}between {low} and {high}"
            case exp.Is() if isinstance(node.expression, exp.Null):
                return f"{tested} is {negation}null"
            case exp.Is() if isinstance(node.expression, exp.Boolean):
                return f"{tested} is {'' if negation else 'not '}distinct from {self.value(node.expression, shared)}"
            case exp.Like() | exp.ILike() if node.expression.is_string:
                pattern = node.expression.name
                pattern = pattern.replace("\\", "\\\\") if self.dialect is SPARK else pattern  # its escape mark
                return f"{tested} {negation}{node.key} {self._text(pattern)}"
        raise self._unknown(node)

    def value(self, node: exp.Expr, wanted: str) -> str:
        match node:
            case exp.Paren():
                return f"({self.value(node.this, wanted)})"
            case exp.Column():
                return self._column(node.name, wanted)
            case exp.Literal():
                return self._literal(node.name, wanted)
            case exp.Boolean() if wanted != "string":
                return self._literal(str(node.this), wanted)
            case exp.Cast() if node.this.is_string and node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
                return self._literal(node.this.name, wanted)
            case _ if (isinstance(node, ARITHMETIC) and wanted != "decimal") or (
                isinstance(node, TEXT_FUNCTIONS) and wanted != "string"
            ):
                raise self.where.refusal(f"uses {node.sql(EitherQuote)[:60]} as {WORDS[wanted]}")
            case exp.Neg():
                return f"-({self.value(node.this, wanted)})"
            case exp.Add() | exp.Sub() | exp.Mul():
                return f"{self.value(node.this, wanted)} {OPERATORS[type(node)]} {self.value(node.expression, wanted)}"
            case exp.Lower() | exp.Upper() | exp.Trim() | exp.Abs() if len(operands_of(node)) == 1:
                return f"{node.key}({self.value(node.this, wanted)})"
            case exp.Coalesce():
                return f"coalesce({', '.join(self.value(operand, wanted) for operand in operands_of(node))})"
        raise self._unknown(node)

    def _column(self, header: str, wanted: str) -> str:
        column, kind = self.dialect.name(self.stored[header]), self.where.kinds[header]
        own = TYPE_OF_KIND.get(kind, kind)
        if own == wanted:
            return column
        if (own, wanted) == ("string", "decimal"):
            return f"try_cast({column} as decimal(38, 9))"
        raise self.where.refusal(f"uses {header!r}, which is {WORDS[own]}, as {WORDS[wanted]}")

    def _literal(self, text: str, wanted: str) -> str:
        if wanted == "string":
            return self._text(text)
        if wanted == "decimal" and NUMBER.fullmatch(text):
            return f"{Decimal(text):f}"
        if wanted == "flag" and text.lower() in YES_OR_NO:
            return str(YES_OR_NO[text.lower()])
        if wanted == "date" and DATE.fullmatch(text):
            try:
                moment = datetime.fromisoformat(text)
                zone = moment.tzinfo or ZoneInfo(self.where.timezone or "UTC")
                return self.dialect.instant(moment.replace(tzinfo=zone))
            except (ValueError, OverflowError):
                pass
        example = " such as '2020-12-31'" if wanted == "date" else ""
        raise self.where.refusal(f"has {text!r} where it needs {WORDS[wanted]}{example}")

    def _text(self, text: str) -> str:
        if self.dialect is not SPARK:
            return self.dialect.text(text)
        # The model is a Jinja template, in which every tag starts with a brace.
        return re.sub(r"[{};\x00-\x1f]", lambda mark: f"\\u{ord(mark[0]):04x}", SPARK.text(text))

    def _unknown(self, node: exp.Expr) -> LookbackError:
        return self.where.refusal(f"cannot use {node.sql(EitherQuote)[:60]}")
