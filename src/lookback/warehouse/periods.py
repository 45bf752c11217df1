"""The lengths of period that features come in."""

from datetime import date, timedelta
from enum import StrEnum


class Grain(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    def first_day(self, day: date) -> date:
        """Of the period that holds a day. Weeks begin on Sunday."""
        return day - timedelta({Grain.DAY: 0, Grain.WEEK: day.isoweekday() % 7, Grain.MONTH: day.day - 1}[self])

    def suffix(self, periods: int) -> str:
        """How a column's name spells a span: 4w, 28d, 3m."""
        return f"{periods}{self.value[0]}"
