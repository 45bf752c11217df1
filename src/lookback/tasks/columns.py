"""Which columns a model can learn from, and why it cannot from the others."""

import re
from collections.abc import Mapping

import pandas as pd

NUMBERS = ("int", "bigint", "float", "double")
FEWEST_IDS = 50  # with fewer different values, a column is a category or a measurement
WORDS_OF_A_TEXT = 5


def unusable(frame: pd.DataFrame, kinds: Mapping[str, str | None]) -> dict[str, str]:
    """The reason for each. `frame` has one row for each entity, and `kinds` are its columns' SQL types."""
    reasons = {name: _fault(name, kind, frame[name].dropna()) for name, kind in kinds.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def _fault(name: str, kind: str | None, values: pd.Series) -> str | None:
    if kind not in (*NUMBERS, "boolean", "string", "timestamp"):
        return "not a single value"
    if kind not in ("string", "int", "bigint") or (distinct := values.nunique()) < FEWEST_IDS:
        return None
    if kind == "string":
        if distinct <= len(values) / 2:
            return None
        return "free text" if values.str.count(r"\s+").mean() + 1 >= WORDS_OF_A_TEXT else "an id or a name"
    is_serial = values.max() - values.min() < 2 * distinct
    is_named_so = re.search(r"(id|key|num|number|no|index)$", name.lower())
    return "an id" if distinct == len(values) and (is_serial or is_named_so) else None
