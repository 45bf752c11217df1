"""Who is asked about: a condition on features, kept as plain data and evaluated by SQL's rules for null.

An expression is a list: an operator and its operands, `["feature", NAME]` or `["value", NUMBER]`. True is 1, false is 0
and null is NaN, and a category is compared by its code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Expression = list[Any]


def _comparison(compare: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda left, right: np.where(np.isnan(left) | np.isnan(right), np.nan, compare(left, right))


OPERATORS: dict[str, Callable[..., Any]] = {
    "=": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "and": lambda left, right: np.where((left == 0) | (right == 0), 0, left * right),
    "or": lambda left, right: np.where((left == 1) | (right == 1), 1, left + right),
    "not": lambda operand: 1 - operand,
    "is null": lambda operand: np.isnan(operand).astype(float),
    "coalesce": lambda first, second: np.where(np.isnan(first), second, first),
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda left, right: left / np.where(right == 0, np.nan, right),
}


@dataclass(frozen=True)
class Eligibility:
    """Whom a model scores: the rows of which the condition is true."""

    condition: Expression
    reason: str  # what to tell about any other row

    @classmethod
    def between(
        cls, feature: str, *, reason: str, at_least: float | None = None, at_most: float | None = None
    ) -> "Eligibility":
        """The rows whose feature is known and within the bounds."""
        condition: Expression = ["not", ["is null", ["feature", feature]]]
        for operator, bound in ((">=", at_least), ("<=", at_most)):
            if bound is not None:
                condition = ["and", condition, [operator, ["feature", feature], ["value", bound]]]
        return cls(condition, reason)

    def __call__(self, matrix: np.ndarray, features: Sequence[str]) -> np.ndarray:
        def value_of(expression: Expression) -> np.ndarray:
            operator, *operands = expression
            if operator == "feature":
                return matrix[:, features.index(operands[0])]
            if operator == "value":
                return np.full(len(matrix), operands[0], dtype=float)
            return OPERATORS[operator](*map(value_of, operands))

        return value_of(self.condition) == 1
