"""Which amount, on which rows, seems to be a shop's sales: in one currency, and once for each order.

A refund that stands in its order's row, as an amount or a status, has no date. Taking it off would tell the order's day
what was known only later, so only refunds with rows of their own lower the sales.
"""

import re
from dataclasses import replace

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.events import Events
from lookback.loading.proposing import order_totals
from lookback.loading.proposing.guesses import Guesses
from lookback.loading.values import columns
from lookback.warehouse.sql import DUCKDB

# As in `proposals`, the first pattern that fits wins.
CONVERTED = ("convertedamount",)
NO_SALES = "(?!.*(subtotal|discount|tax|vat|refund|fee|shipping|tip|count$|quantity|qty|items|weight))"
AMOUNT = (
    *CONVERTED,
    "(net|product)sales",
    "(line|lineitem|item)(total|amount)",
    "(order|grand)?total(amount|value|price)?",
    "(net|order)?(total|amount|revenue|sales|dollars|spend)(amount|value)?",
    f"{NO_SALES}.*(total|amount|revenue|betrag).*",
)
PRICE = ("(unit)?price",)
SUBTOTAL = (".*subtotal(amount)?",)
LINE_ITEM = ("(line|item).*",)
CURRENCY = ("(order)?currency(code)?",)
STATUS = ("(order|payment|financial|transaction)?status",)
CANCELLED_AT = ("(cancell?ed(at|on|date)|datecancell?ed)",)

PAID = {"paid", "succeeded", "completed", "complete", "processing"}
USUALLY_UNPAID = ("canceled", "cancelled", "failed", "voided")
UNPAID = {*USUALLY_UNPAID, "blocked", "declined", "draft", "expired", "incomplete", "trash", "uncaptured", "void"}
UNPAID |= {"checkout-draft", "pending payment", "requires_action", "requires_confirmation", "requires_payment_method"}


def propose(guesses: Guesses, events: Events, *, in_place: bool) -> Events:
    """`events`, with the amount, the filter and the row key that the file's columns suggest."""
    total, price = ("", "") if events.amount else _money_columns(guesses)
    if total or price:
        factors = _named(total) or _named(events.quantity, price)
        events = replace(events, amount=" * ".join(factors))
        if not events.where and total not in guesses.named(CONVERTED):
            _require_one_currency(guesses, total or price)
    if total:
        may_change = any(guesses.named(STATUS)) and not any(guesses.named(LINE_ITEM)) and not in_place
        events = _with_order_options(guesses, events, total, may_change=may_change)
    if events.amount and not events.where and not events.kind:
        events = replace(events, where=_paid_rows(guesses) or None)
    return events


def _money_columns(guesses: Guesses) -> tuple[str, str]:
    """The header of a total and that of a unit price. At most one is filled, and a subtotal is the last resort."""
    if total := guesses.first(AMOUNT, guesses.has_numbers):
        return total, ""
    if price := guesses.first(PRICE, guesses.has_numbers):
        return "", price
    return guesses.first(SUBTOTAL, guesses.has_numbers), ""


def _named(*headers: str | None) -> list[str]:
    return [header if re.fullmatch(r"[^\W\d][\w.]*", header) else DUCKDB.name(header) for header in headers if header]


def _require_one_currency(guesses: Guesses, amount: str) -> None:
    currency = guesses.first(CURRENCY, lambda header: len(guesses.values(header)) > 1)
    codes = sorted(guesses.values(currency)) if currency else []
    if codes and not any(code in names.plain(amount).split("_") for code in codes):
        raise LookbackError(
            f"{guesses.upload.path.name} is in several currencies ({', '.join(codes)}), which cannot be added up. "
            f"Name a column that is in one with --amount, or keep one with --where, as in: "
            f"lower({_named(currency)[0]}) = {DUCKDB.text(codes[0])}"
        )


def _with_order_options(guesses: Guesses, events: Events, total: str, *, may_change: bool) -> Events:
    """Where a later export may show an order in another state, a row key lets it replace the row."""

    def is_key(header: str) -> bool:
        return bool(guesses.ask(f"count(distinct __export || ' ' || {columns.filled(header)}) = count(*)"))

    order = guesses.upload.column(events.order) if events.order else may_change and guesses.first(["id"], is_key)
    if not order:
        return events
    if may_change and not events.row_key and is_key(order):
        return replace(events, order=order, row_key=(order,))
    if not events.amount_per and order_totals.is_named_so([total]):
        connection, amount = guesses.upload.connection, guesses.number(total)
        in_export = f"__export || ' ' || {columns.filled(order)}"
        if order_totals.find(connection, "file", order=in_export, amount=amount, headers=[total]):
            return replace(events, amount_per="order")
    return events


def _paid_rows(guesses: Guesses) -> str:
    """It names what is no sale, and not what is, so that a status that is new in a later export still counts."""
    conditions = []
    for header in guesses.named(STATUS):
        statuses = {value: value.removeprefix("wc-") for value in guesses.values(header)}
        meanings = set(statuses.values())
        if not meanings & (PAID | UNPAID):
            continue
        unpaid = set(UNPAID)
        # Shopify's pending payments, such as cash on delivery, are sales, as are orders that wait to be shipped.
        if meanings & PAID and not meanings & {"shipped", "delivered"} and "financial" not in header.lower():
            unpaid.add("pending")
        prefix = "wc-" if any(value.startswith("wc-") for value in statuses) else ""
        left_out = {prefix + status for status in USUALLY_UNPAID}
        left_out |= {value for value, meaning in statuses.items() if meaning in unpaid}
        listed = ", ".join(map(DUCKDB.text, sorted(left_out)))
        conditions.append(f"lower(coalesce({_named(header)[0]}, '')) not in ({listed})")
    conditions += [f"{column} is null" for column in _named(*guesses.named(CANCELLED_AT))]
    return " and ".join(conditions)
