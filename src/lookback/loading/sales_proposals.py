"""Which amount, on which rows, seems to be a shop's sales: net of refunds, in one currency, and once for each order."""

import re
from dataclasses import replace

from lookback.errors import LookbackError
from lookback.loading import columns, names, order_totals
from lookback.loading.events import Events
from lookback.loading.guesses import Guesses
from lookback.sql import DUCKDB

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
REFUND = ("(order|total)?(refunded|refund|refunds)(amount|total)?|amountrefunded",)
CONVERTED_REFUND = ("convertedamountrefunded",)
CURRENCY = ("(order)?currency(code)?",)
STATUS = ("(order|payment|financial|transaction)?status",)
CANCELLED_AT = ("(cancell?ed(at|on|date)|datecancell?ed)",)

PAID = {"paid", "succeeded", "completed", "complete", "processing"}
USUALLY_UNPAID = ("canceled", "cancelled", "failed", "voided")
UNPAID = {*USUALLY_UNPAID, "blocked", "declined", "draft", "expired", "incomplete", "trash", "uncaptured", "void"}
UNPAID |= {"checkout-draft", "pending payment", "requires_action", "requires_confirmation", "requires_payment_method"}


def propose(guesses: Guesses, events: Events, *, in_place: bool) -> Events:
    total = "" if events.amount else guesses.first(AMOUNT, guesses.has_numbers)
    price = "" if events.amount or total else guesses.first(PRICE, guesses.has_numbers)
    total = total or ("" if events.amount or price else guesses.first(SUBTOTAL, guesses.has_numbers))
    refund = _refund(guesses, total) if total else ""
    if total or price:
        amount = _net(guesses, total, refund) if total else " * ".join(_named(events.quantity, price))
        events = replace(events, amount=amount)
        if not events.where and total not in guesses.named(CONVERTED):
            _require_one_currency(guesses, total or price)
    if total:
        events = _with_order_options(guesses, events, total, may_change=bool(refund) and not in_place)
    if events.amount and not events.where and not events.kind:
        # An order that was refunded whole must not count, unless something else takes its amount back.
        taken_back = bool(refund) or not (total or price)
        events = replace(events, where=_paid_rows(guesses, total or price, taken_back=taken_back) or None)
    return events


def _named(*headers: str | None) -> list[str]:
    return [header if re.fullmatch(r"[^\W\d][\w.]*", header) else DUCKDB.name(header) for header in headers if header]


def _refund(guesses: Guesses, total: str) -> str:
    """The column of what was paid back, unless the total is net already or belongs to a line."""
    if re.search("(^|_)(net|refund)", names.plain(total)) or order_totals.is_of_a_line([total]):
        return ""
    patterns = (*CONVERTED_REFUND, *REFUND) if total in guesses.named(CONVERTED) else REFUND
    return guesses.first(patterns, lambda header: not guesses.filled_share(header) or _is_money(guesses, header))


def _is_money(guesses: Guesses, header: str) -> bool:
    """A column called Refunded may only say whether."""
    return guesses.has_numbers(header) and (not guesses.values(header) <= {"0", "1"} or "amount" in header.lower())


def _net(guesses: Guesses, total: str, refund: str) -> str:
    if not refund:
        return _named(total)[0]
    sign = "+" if guesses.ask(f"sum({guesses.number(refund)})") < 0 else "-"
    charged = guesses.first(["amount"], guesses.has_numbers)
    if total in guesses.named(CONVERTED) and refund not in guesses.named(CONVERTED_REFUND) and charged:
        # The refund is in the customer's currency, so the same share comes off the converted amount.
        converted, refunded, original = _named(total, refund, charged)
        return f"{converted} * (1 {sign} {refunded} / {original})"
    return f" {sign} ".join(_named(total, refund))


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
    """Where a later export may show a refund, a row key lets it replace the row."""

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


def _paid_rows(guesses: Guesses, amount: str, *, taken_back: bool) -> str:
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
        if not taken_back and not _has_refund_rows(guesses, amount):
            unpaid.add("refunded")
        prefix = "wc-" if any(value.startswith("wc-") for value in statuses) else ""
        left_out = {prefix + status for status in USUALLY_UNPAID}
        left_out |= {value for value, meaning in statuses.items() if meaning in unpaid}
        listed = ", ".join(map(DUCKDB.text, sorted(left_out)))
        conditions.append(f"lower(coalesce({_named(header)[0]}, '')) not in ({listed})")
    conditions += [f"{column} is null" for column in _named(*guesses.named(CANCELLED_AT))]
    return " and ".join(conditions)


def _has_refund_rows(guesses: Guesses, amount: str) -> bool:
    return guesses.ask(f"min({guesses.number(amount)})") < 0
