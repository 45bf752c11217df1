"""Which columns of a file seem to be which, for the user to confirm."""

import re
from collections.abc import Callable
from dataclasses import replace

from lookback.loading import columns, names
from lookback.loading.events import Events
from lookback.loading.raw import Upload
from lookback.sql import DUCKDB

ID = r"(id|no|nr|num|number|key|code|ref)"
# In each list the first pattern that fits a column wins. They match a header's letters and digits, in lower case.
WHO = "(customer|client|user|household|account|member|buyer|subscriber|shopper|cust|kunde|kunden)"
ENTITY = (f"{WHO}{ID}", WHO, f".*{WHO}.*{ID}", ".*email")
TIME = (
    "(order|invoice|transaction|purchase|event).*(date|time|at|stamp)",
    ".*(date|time|stamp|datum|dat|dt|at|ts|day|when).*",
)
AMOUNT = (
    "(net|line|order)?(total|amount|revenue|sales|dollars|spend)(amount|value)?",
    ".*(total|amount|revenue|betrag).*",
)
PRICE = ("(unit)?price",)
QUANTITY = ("quantity|qty|units|menge",)
ORDER = (f"(order|invoice|basket|receipt|transaction){ID}?",)
SAMPLE = 1000


def propose(upload: Upload, given: Events) -> Events:
    """`given`, with a proposal for each column that it leaves out and that seems to be there."""

    def first(patterns: tuple[str, ...], value: Callable[[str], str] = columns.filled, share: float = 0.5) -> str:
        for pattern in patterns:
            for header in upload.types:
                if re.fullmatch(pattern, names.plain(header).replace("_", "")):
                    query = f"select count({value(header)}) >= {share} * count(*) from (from file limit {SAMPLE})"
                    if upload.connection.execute(query).fetchall()[0][0]:
                        return header
        return ""

    def instant(header: str) -> str:
        orders = (columns.instant(header, upload.types[header], order) for order in ("day-first", "month-first"))
        return f"coalesce({', '.join(orders)})"

    def number(header: str) -> str:
        return f"coalesce({columns.number(header, 'point')}, {columns.number(header, 'comma')})"

    quantity, price = given.quantity or first(QUANTITY, number), first(PRICE, number)
    factors = [total] if (total := first(AMOUNT, number)) else [each for each in (quantity, price) if price and each]
    amount = " * ".join(each if re.fullmatch(r"\w+", each) else DUCKDB.name(each) for each in factors)
    return replace(
        given,
        entity=given.entity or first(ENTITY, share=0.01),
        time=given.time or first(TIME, instant, 0.9),
        amount=given.amount or amount or None,
        quantity=quantity or None,
        order=given.order or first(ORDER) or None,
    )
