"""What the user says about a file of events, and its arithmetic for the amount."""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import accumulate

from lookback.errors import LookbackError
from lookback.warehouse.periods import Grain


@dataclass(frozen=True)
class Events:
    name: str
    entity: str
    time: str
    amount: str | None = None
    quantity: str | None = None
    order: str | None = None
    split_by: tuple[str, ...] = ()
    grain: Grain = Grain.WEEK
    month_ends_only: bool = False
    kind: str | None = None
    cancelled: str | None = None
    ended: tuple[str, ...] = ()  # the other kinds that end a subscription
    started: tuple[str, ...] = ()
    product: str | None = None
    totals: bool = False  # whether a row is a product's total for a day or week. The product is then the entity
    count_units: bool = False  # whether a product's curve adds up its quantities
    attributes: tuple[str, ...] = ()
    row_key: tuple[str, ...] = ()
    where: str | None = None
    amount_per: str | None = None  # "order" where each line repeats its order's total, or "line"
    joins: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()


@dataclass(frozen=True)
class Arithmetic:
    """An expression with a {} for each of its columns."""

    template: str
    columns: tuple[str, ...]

    @property
    def column(self) -> str | None:
        """The one column, if the expression is nothing else."""
        return self.columns[0] if self.template == "{}" else None

    def sql(self, quoted: Callable[[str], str], *, blank_is_zero: bool = True) -> str:
        """A blank discount or fee must not blank the whole amount, so by default it counts as 0 in a sum."""
        pattern = "coalesce({}, 0)" if blank_is_zero and re.search("[-+]", self.template) else "{}"
        template = _with_safe_divisors(self.template)
        return template.format(*(pattern.format(quoted(column)) for column in self.columns))


def _with_safe_divisors(template: str) -> str:
    """Spark stops at a division by zero, so a divisor that is a column or in brackets becomes null where it is 0."""
    tokens = template.split()
    for start in reversed([place + 1 for place, token in enumerate(tokens) if token == "/"]):
        if tokens[start] in ("{}", "("):
            depths = accumulate(token.count("(") - token.count(")") for token in tokens[start:])
            end = start + list(depths).index(0) + 1
            tokens[start:end] = [f"nullif({' '.join(tokens[start:end])}, 0)"]
    return " ".join(tokens)


def parse_arithmetic(
    expression: str, headers: Collection[str], find: Callable[[str], str], *, option: str = "--amount"
) -> Arithmetic:
    """Columns, numbers, + - * / and brackets. Nothing else of the text reaches SQL."""
    literal = "|".join(re.escape(header) for header in sorted(headers, key=len, reverse=True) if not header.isdigit())
    quoted = r'"(?P<double>[^"]+)"|`(?P<back>[^`]+)`'
    bare = rf"(?P<bare>(?:{literal})(?!\w)|[^\W\d]\w*(?: +\w+)*)"
    token = rf"{quoted}|{bare}|(?P<sign>\d*\.?\d+|[-+*/()])|\S"
    parts, columns = [], []
    for match in re.finditer(token, expression, re.IGNORECASE):
        if match.lastgroup in ("double", "back", "bare"):
            columns.append(find(match[match.lastgroup]))
            parts.append("{}")
        else:
            parts.append(match["sign"] or "?")
    template = " ".join(parts)
    try:
        nodes = list(ast.walk(ast.parse(template.replace("{}", "x"), mode="eval")))
    except SyntaxError:
        nodes = []
    if not columns or not nodes or any(isinstance(node, ast.Call | ast.Tuple) for node in nodes):
        raise LookbackError(
            f"{option} {expression!r} is not a column or arithmetic on columns, such as 'Quantity * Price'. "
            "For more than + - * /, add the file with a simpler one and edit its staging model."
        )
    return Arithmetic(template, tuple(columns))
