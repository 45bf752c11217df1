"""Telling an order's total, repeated on each of its lines, from the lines' own amounts."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.events import Arithmetic
from lookback.loading.values import decimals
from lookback.warehouse.sql import DUCKDB

# They are searched for in a header's plain form.
OF_AN_ORDER = re.compile(r"^(order|invoice|basket|cart|receipt|grand)_?(sub)?total|^total_?(order|invoice)")
OF_A_LINE = re.compile(r"(^|_)(line|item|unit|product|ticket)|^(?!total|order).*(price|cost)$")
NEARLY_ALL = 0.95
CHANCE = 0.05
COMMON_SHARE = 0.2
FEWEST_ORDERS = 3


@dataclass(frozen=True)
class Repeats:
    """Orders of several lines that all have the same amount, and the sales by either reading."""

    orders: int
    once: float
    on_every_line: float


def refuse_repeats(
    connection: DuckDBPyConnection, stored: Mapping[str, str], *, ids: Sequence[str], amount: Arithmetic, cure: str
) -> None:
    """Check each export in the view `usable`. `ids` are the headers that an order's lines share."""
    shared = [DUCKDB.name(stored[header]) for header in ids]
    known = " and ".join(f"{column} is not null" for column in shared)
    # Counting hashes is far cheaper than comparing amounts, and most logs that lack lines end here.
    count = f"select count(*) = count(distinct hash({', '.join(shared)})) from usable where {known}"
    if connection.execute(count).fetchall()[0][0]:
        return
    order = " || ' ' || ".join(["__export", *shared])
    value = amount.sql(lambda header: decimals.widened(DUCKDB.name(stored[header])))
    rows = "(select * exclude (__row) from usable)"
    if repeats := find(connection, rows, order=order, amount=value, headers=amount.columns):
        raise LookbackError(
            f"{amount.columns[0]!r} seems to be the order's total, repeated on each of its lines, as in "
            f"{repeats.orders:,} orders. The sales would be {repeats.on_every_line:,.2f} in place of "
            f"{repeats.once:,.2f}, so nothing was loaded. {cure}"
        )


def is_named_so(headers: Collection[str]) -> bool:
    """Whether the headers that an amount is made of say that it is the order's."""
    return any(OF_AN_ORDER.search(names.plain(header)) for header in headers) and not is_of_a_line(headers)


def is_of_a_line(headers: Collection[str]) -> bool:
    plain = [name for name in map(names.plain, headers) if not OF_AN_ORDER.search(name)]
    return any(map(OF_A_LINE.search, plain))


def find(
    connection: DuckDBPyConnection, rows: str, *, order: str, amount: str, headers: Collection[str]
) -> Repeats | None:
    """`order` and `amount` are SQL on the relation `rows`, and `headers` are those that the amount is made of."""
    if is_of_a_line(headers):
        return None
    [(orders, several, constant, varied, once, on_every_line, coincidence)] = connection.execute(
        f"""with orders as (
            select count(*) as lines, min(amount) = max(amount) as constant, min(content) != max(content) as varied,
                sum(amount) as total, max(amount) as amount
            from (select {order} as id, {amount} as amount, hash(__line) as content from {rows} as __line)
            where id is not null and amount != 0
            group by id, sign(amount)
        )
        select count(*), count(*) filter (lines > 1), count(*) filter (lines > 1 and constant),
            count(*) filter (constant and varied), sum(if(constant, amount, total)), sum(total),
            (select sum(share ** 2) from (select count(*) / sum(count(*)) over () as share from orders group by amount))
        from orders"""
    ).fetchall()
    if not several or constant < NEARLY_ALL * several:
        return None
    # A shop with one price has equal amounts by chance, and lines that are equal throughout are one thing sold twice.
    by_chance = coincidence**constant > CHANCE
    widespread = varied >= FEWEST_ORDERS or (varied > 1 and varied >= COMMON_SHARE * orders)
    if is_named_so(headers) or (widespread and not by_chance):
        return Repeats(constant, float(once), float(on_every_line))
    return None
