"""The tables that a dbt model names in its own SQL.

The SQL is only tokenized, because a model with its Jinja taken out need not be a statement that parses.
"""

from collections.abc import Sequence

import jinja2
import sqlglot
from sqlglot.tokens import Token, TokenType

from lookback.warehouse.sql import SPARK

PLACEHOLDER = " ? "  # for a Jinja expression, such as a ref()
ENDS_OF_FROM = {
    TokenType.SELECT,
    TokenType.WHERE,
    TokenType.GROUP_BY,
    TokenType.HAVING,
    TokenType.WINDOW,
    TokenType.QUALIFY,
    TokenType.ORDER_BY,
}


def named_tables(model_code: str) -> list[str]:
    """Every name that stands where a table can, except those of the model's own common table expressions."""
    tokens = sqlglot.tokenize(_without_jinja(model_code), read="spark")
    cte_names = {
        name.text.lower()
        for name, keyword, bracket in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if (keyword.token_type, bracket.token_type) == (TokenType.ALIAS, TokenType.L_PAREN)
    }
    names = []
    is_in_from = [False]  # for each level of brackets
    for place, token in enumerate(tokens):
        kind = token.token_type
        if kind == TokenType.L_PAREN:
            is_in_from.append(False)
        elif kind == TokenType.R_PAREN and len(is_in_from) > 1:
            is_in_from.pop()
        elif kind in ENDS_OF_FROM:
            is_in_from[-1] = False
        elif kind in (TokenType.FROM, TokenType.JOIN) or (kind == TokenType.COMMA and is_in_from[-1]):
            is_in_from[-1] = True
            names.append(_dotted_name(tokens[place + 1 :]))
    return [name for name in names if name and name.strip("`").lower() not in cte_names]


def _without_jinja(model_code: str) -> str:
    parts = []
    for _, kind, text in jinja2.Environment().lex(model_code):
        if kind == "data":
            parts.append(text)
        elif kind == "variable_begin":
            parts.append(PLACEHOLDER)
        elif kind == "block_begin":
            parts.append(" ")
    return "".join(parts)


def _dotted_name(tokens: Sequence[Token]) -> str:
    """The name that these tokens start with, such as raw.orders. It is empty if they start with no name."""
    if not tokens:
        return ""
    first, *rest = tokens
    if first.token_type == TokenType.IDENTIFIER:
        part = SPARK.name(first.text)
    elif first.text.isidentifier() and first.token_type != TokenType.STRING:
        part = first.text
    else:
        return ""
    if rest and rest[0].token_type == TokenType.DOT:
        following = _dotted_name(rest[1:])
        return f"{part}.{following}" if following else ""
    return part
