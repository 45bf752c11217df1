"""The lengths of period that features come in."""

from enum import StrEnum


class Grain(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    def suffix(self, periods: int) -> str:
        """How a column's name spells a span: 4w, 28d, 3m."""
        return f"{periods}{self.value[0]}"
