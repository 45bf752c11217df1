"""A condition of `--where` or `--measure` in a file's own headers, and the type that it needs each of them to have."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from lookback.errors import LookbackError

EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Abs)
TEXT_FUNCTIONS = (exp.Lower, exp.Upper, exp.Trim)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)", re.ASCII)
DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?", re.ASCII)
TYPE_OF_KIND = {"id": "string", "timestamp": "date"}


class EitherQuote(DuckDB):
    class Tokenizer(DuckDB.Tokenizer):
        IDENTIFIERS = ['"', "`"]  # noqa: RUF012


@dataclass(frozen=True)
class Condition:
    text: str
    tree: exp.Expr  # whose columns are named by their headers
    kinds: dict[str, str]  # of each column that it uses
    timezone: str | None
    option: str  # that it was given with

    def refusal(self, reason: str) -> LookbackError:
        return _refusal(self.option, self.text, reason)


def parse(
    text: str, find: Callable[[str], str], *, known: Mapping[str, str], timezone: str | None, option: str = "--where"
) -> Condition:
    """`find` gives the header that a name means, and `known` the kinds of those that other options have named."""
    try:
        [tree] = sqlglot.parse(text, dialect=EitherQuote)
    except (sqlglot.errors.SqlglotError, ValueError, RecursionError) as error:
        raise _refusal(option, text, "is not one SQL condition") from error
    if tree is None or tree.find(exp.Query):
        raise _refusal(option, text, "is not one SQL condition")
    for column in list(tree.find_all(exp.Column)):
        written = ".".join(part.name for part in column.parts)
        try:
            column.set("this", exp.to_identifier(find(written), quoted=True))
        except LookbackError as error:
            raise LookbackError(f"{option}: {error} Text goes in single quotes, and odd headers in double.") from error
        for qualifier in ("table", "db", "catalog"):
            column.set(qualifier, None)

    kinds = dict(known)
    comparisons = [operands_of(node) for node in tree.find_all(*EQUALITIES, *ORDERINGS, exp.Like, exp.ILike)]
    # Those with a literal come first, as they show the type that a column then passes on to others.
    for operands in sorted(comparisons, key=lambda operands: shared_type(operands, known) is None):
        ordered = isinstance(operands[0].parent, ORDERINGS)
        shared = shared_type(operands, kinds) or ("decimal" if ordered else "string")
        for column in (column for operand in operands for column in operand.find_all(exp.Column)):
            kinds.setdefault(column.name, shared)
    for column in tree.find_all(exp.Column):
        # Of a column that is only tested for null, an id's reading takes NULL and NA as blanks and asks nothing more.
        kinds.setdefault(column.name, "id" if _tests_null(column) else "flag")
    used = {column.name: kinds[column.name] for column in tree.find_all(exp.Column, bfs=False)}
    return Condition(text, tree, used, timezone, option)


def _refusal(option: str, text: str, reason: str) -> LookbackError:
    return LookbackError(
        f"{option} {text!r} {reason}. It takes comparisons, in, between, like, is null, and, or and not, as in "
        """"Order Status" = 'paid' and total > 0. For more, leave it out and edit the staging model."""
    )


def _tests_null(column: exp.Column) -> bool:
    test = column.find_ancestor(exp.Is)
    return test is not None and isinstance(test.expression, exp.Null)


def operands_of(node: exp.Expr) -> list[exp.Expr]:
    return list(node.iter_expressions())


def shared_type(operands: list[exp.Expr], kinds: Mapping[str, str]) -> str | None:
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
