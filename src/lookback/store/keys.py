"""When a key that is asked for is a stored one, online and offline alike: 7, 7.0 and "7" are, and 7.5 is nobody."""

import re
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from lookback.warehouse.sql import Dialect

WHOLE_NUMBER = r"^ *([+-]?[0-9]+)(?:[.]0*)? *$"
EXACT_FLOATS = 2**53  # from here on a float stands for several ids


def as_key(value: Any, kind: type) -> Any:
    """The value as a `str` or an `int`, or None if no key of that type equals it."""
    if value is None or type(value) is kind:
        return value
    if isinstance(value, str):
        if kind is str:
            return str(value)
        digits = re.match(WHOLE_NUMBER, value)
        return int(digits[1]) if digits and abs(Decimal(digits[1])) < 2**63 else None
    if isinstance(value, Integral):
        return kind(value)
    if isinstance(value, Decimal):
        return as_key(f"{int(value)}", kind) if value.is_finite() and value == int(value) else None
    if isinstance(value, Real):  # pandas turns ids into floats when one is missing
        number = float(value)
        return kind(int(number)) if number.is_integer() and abs(number) < EXACT_FLOATS else None
    raise TypeError(f"A {type(value).__name__} cannot be a key. Pass text or a whole number.")


def as_key_sql(dialect: Dialect, value: str, given: str, kind: str | None) -> str:
    """The same rule in SQL, ahead of a cast to `kind`, which would round. `given` is the value's own type."""
    if kind in ("string", "int", "bigint") and given.startswith(("float", "double", "decimal")):
        exact = "true" if given.startswith("decimal") else f"abs({value}) < {EXACT_FLOATS}"
        return f"case when {exact} and {value} % 1 = 0 then try_cast({value} as decimal(38, 0)) end"
    if kind in ("int", "bigint") and "string" in given:
        return f"regexp_extract({value}, {dialect.text(WHOLE_NUMBER)}, 1)"
    return value
