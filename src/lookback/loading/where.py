"""`--where`: a condition in a file's own headers, as SQL for Spark and for DuckDB.

Only comparisons of columns and literals are taken. Each name and each text is written out anew, so nothing of what
the user typed reaches SQL or Jinja as it is.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from lookback.errors import LookbackError
from lookback.loading.columns import YES_OR_NO
from lookback.sql import DUCKDB, SPARK, Dialect

EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Abs)
TEXT_FUNCTIONS = (exp.Lower, exp.Upper, exp.Trim)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)", re.ASCII)
DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?", re.ASCII)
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
TYPE_OF_KIND = {"id": "string", "timestamp": "date"}
WORDS = {"string": "text", "decimal": "a number", "date": "a date", "flag": "true or false"}


class EitherQuote(DuckDB):
    class Tokenizer(DuckDB.Tokenizer):
        IDENTIFIERS = ['"', "`"]  # noqa: RUF012


@dataclass(frozen=True)
class Condition:
    text: str
    tree: exp.Expr  # whose columns are named by their headers
    kinds: dict[str, str]  # of each column that it uses
    timezone: str | None

    def sql(self, dialect: Dialect, stored: Mapping[str, str]) -> str:
        """`stored` gives the name of each header's column."""
        return _Writer(self, dialect, stored).condition(self.tree)


def parse(text: str, find: Callable[[str], str], known: Mapping[str, str], timezone: str | None) -> Condition:
    """`find` gives the header that a name means, and `known` the kinds of those that other options have named."""
    try:
        [tree] = sqlglot.parse(text, dialect=EitherQuote)
    except (sqlglot.errors.SqlglotError, ValueError, RecursionError) as error:
        raise _refusal(text, "is not one SQL condition") from error
    if tree is None or tree.find(exp.Query):
        raise _refusal(text, "is not one SQL condition")
    for column in list(tree.find_all(exp.Column)):
        written = ".".join(part.name for part in column.parts)
        try:
            column.set("this", exp.to_identifier(find(written), quoted=True))
        except LookbackError as error:
            raise LookbackError(f"--where: {error} Text goes in single quotes, and odd headers in double.") from error
        for qualifier in ("table", "db", "catalog"):
            column.set(qualifier, None)

    kinds = dict(known)
    comparisons = [_operands(node) for node in tree.find_all(*EQUALITIES, *ORDERINGS, exp.Like, exp.ILike)]
    # Those with a literal come first, as they show the type that a column then passes on to others.
    for operands in sorted(comparisons, key=lambda operands: _shared_type(operands, known) is None):
        ordered = isinstance(operands[0].parent, ORDERINGS)
        shared = _shared_type(operands, kinds) or ("decimal" if ordered else "string")
        for column in (column for operand in operands for column in operand.find_all(exp.Column)):
            kinds.setdefault(column.name, shared)
    for column in tree.find_all(exp.Column):
        # Of a column that is only tested for null, an id's reading takes NULL and NA as blanks and asks nothing more.
        kinds.setdefault(column.name, "id" if _tests_null(column) else "flag")
    used = {column.name: kinds[column.name] for column in tree.find_all(exp.Column, bfs=False)}
    condition = Condition(text, tree, used, timezone)
    condition.sql(DUCKDB, {header: header for header in used})  # which refuses what it cannot write
    return condition


def _refusal(text: str, reason: str) -> LookbackError:
    return LookbackError(
        f"--where {text!r} {reason}. It takes comparisons, in, between, like, is null, and, or and not, as in "
        """"Order Status" = 'paid' and total > 0. For more, leave it out and edit the staging model."""
    )


def _tests_null(column: exp.Column) -> bool:
    test = column.find_ancestor(exp.Is)
    return test is not None and isinstance(test.expression, exp.Null)


def _operands(node: exp.Expr) -> list[exp.Expr]:
    return list(node.iter_expressions())


def _shared_type(operands: list[exp.Expr], kinds: Mapping[str, str]) -> str | None:
    """The type that these are compared as. A typed column decides it, and otherwise a literal does."""
    if operands and isinstance(operands[0].parent, exp.Like | exp.ILike):
        return "string"
    ordered = bool(operands) and isinstance(operands[0].parent, ORDERINGS)
    nodes = [node for operand in operands for node in operand.walk()]
    if any(isinstance(node, ARITHMETIC) for node in nodes):
        return "decimal"
    if any(isinstance(node, TEXT_FUNCTIONS) for node in nodes):
        return "string"
    named = [kinds[node.name] for node in nodes if isinstance(node, exp.Column) and node.name in kinds]
    written = [_literal_type(node, ordered) for node in nodes if isinstance(node, exp.Literal | exp.Boolean)]
    types = [TYPE_OF_KIND.get(kind, kind) for kind in named]
    if ordered and set(types) == {"string"} and "decimal" in written:  # an id is text, but 9 comes before 10
        return "decimal"
    return next(iter([*types, *written]), None)


def _literal_type(literal: exp.Expr, ordered: bool) -> str:
    if isinstance(literal, exp.Boolean):
        return "flag"
    if not literal.is_string or (ordered and NUMBER.fullmatch(literal.name)):
        return "decimal"
    return "date" if DATE.fullmatch(literal.name) else "string"


@dataclass(frozen=True)
class _Writer:
    """The two engines spell all of this alike, but for names, texts and instants."""

    where: Condition
    dialect: Dialect
    stored: Mapping[str, str]

    def condition(self, node: exp.Expr) -> str:
        shared = _shared_type(_operands(node), self.where.kinds) or "string"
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
        shared = _shared_type(_operands(node), self.where.kinds) or "string"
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
                raise _refusal(self.where.text, f"uses {node.sql(EitherQuote)[:60]} as {WORDS[wanted]}")
            case exp.Neg():
                return f"-({self.value(node.this, wanted)})"
            case exp.Add() | exp.Sub() | exp.Mul():
                return f"{self.value(node.this, wanted)} {OPERATORS[type(node)]} {self.value(node.expression, wanted)}"
            case exp.Lower() | exp.Upper() | exp.Trim() | exp.Abs() if len(_operands(node)) == 1:
                return f"{node.key}({self.value(node.this, wanted)})"
            case exp.Coalesce():
                return f"coalesce({', '.join(self.value(operand, wanted) for operand in _operands(node))})"
        raise self._unknown(node)

    def _column(self, header: str, wanted: str) -> str:
        column, kind = self.dialect.name(self.stored[header]), self.where.kinds[header]
        own = TYPE_OF_KIND.get(kind, kind)
        if own == wanted:
            return column
        if (own, wanted) == ("string", "decimal"):
            return f"try_cast({column} as decimal(38, 9))"
        raise _refusal(self.where.text, f"uses {header!r}, which is {WORDS[own]}, as {WORDS[wanted]}")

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
        raise _refusal(self.where.text, f"has {text!r} where it needs {WORDS[wanted]}{example}")

    def _text(self, text: str) -> str:
        if self.dialect is not SPARK:
            return self.dialect.text(text)
        # The model is a Jinja template, in which every tag starts with a brace.
        return re.sub(r"[{};\x00-\x1f]", lambda mark: f"\\u{ord(mark[0]):04x}", SPARK.text(text))

    def _unknown(self, node: exp.Expr) -> LookbackError:
        return _refusal(self.where.text, f"cannot use {node.sql(EitherQuote)[:60]}")
