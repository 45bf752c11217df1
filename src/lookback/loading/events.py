"""What the user says about a file of events, and its arithmetic for the amount."""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from lookback.errors import LookbackError
from lookback.periods import Grain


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
    product: str | None = None
    attributes: tuple[str, ...] = ()
    row_key: tuple[str, ...] = ()
    where: str | None = None
    amount_per: str | None = None  # "order" where each line repeats its order's total, or "line"


@dataclass(frozen=True)
class Arithmetic:
    """An expression with a {} for each of its columns."""

    template: str
    columns: tuple[str, ...]

    def sql(self, quoted: Callable[[str], str]) -> str:
        """A blank discount or fee must not blank the whole amount, so in a sum it counts as 0."""
        pattern = "coalesce({}, 0)" if re.search("[-+]", self.template) else "{}"
        template = self.template.replace("/ {}", "/ nullif({}, 0)")  # Spark stops at a division by zero
        return template.format(*(pattern.format(quoted(column)) for column in self.columns))


def parse_amount(expression: str, headers: Collection[str], find: Callable[[str], str]) -> Arithmetic:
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
            f"--amount {expression!r} is not a column or arithmetic on columns, such as 'Quantity * Price'. "
            "For more than + - * /, add the file with a simpler amount and edit its staging model."
        )
    return Arithmetic(template, tuple(columns))
