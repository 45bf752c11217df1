"""Exports in the layouts of five shops. What `add --yes` proposes must give each customer's true sales."""

import random
import shlex
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from loading.orders import NAMED, ORDERS, as_csv, expected, rows, sales


def email(customer):
    return f"c{customer}@example.com"


def is_unpaid(order):
    return order.number % 7 == 3


def refunded(order):
    return {1: order.total, 2: 4.0}.get(order.number % 10, 0.0) * (not is_unpaid(order))


def paid(order):
    """What was known on the order's day. A refund counts only where the export gives it a date."""
    return 0 if is_unpaid(order) else order.total


def net(order):
    return paid(order) - refunded(order)


def lines(order):
    return range(1 + order.number % 3)


def local(order, zone):
    return order.at.replace(tzinfo=UTC).astimezone(ZoneInfo(zone))


def shopify():
    for order in ORDERS:
        status = "voided" if is_unpaid(order) and order.number % 2 else "refunded" if refunded(order) else "paid"
        first_line = {
            "Financial Status": "pending" if order.number == 5 else status,
            "Paid at": str(order.at + timedelta(days=1)),
            "Currency": "USD",
            "Subtotal": f"{order.total - 2:.2f}",
            "Total": f"{order.total:.2f}",
            "Discount Amount": "0.00",
            "Cancelled at": str(order.at + timedelta(days=1)) if is_unpaid(order) else "",
            "Refunded Amount": f"{refunded(order):.2f}",
            "Id": 4000 + order.number,
        }
        for line in lines(order):
            yield {
                "Name": f"#{1000 + order.number}",
                "Email": email(order.customer),
                **(dict.fromkeys(first_line, "") if line else first_line),
                "Created at": f"{local(order, 'America/New_York'):%Y-%m-%d %H:%M:%S %z}",
                "Lineitem quantity": 1,
                "Lineitem price": "3.00",
            }


def stripe(orders=ORDERS, is_unpaid=is_unpaid):
    for order in orders:
        currency, rate = ("jpy", 100) if order.number % 4 == 1 else ("usd", 1)
        yield {
            "id": f"ch_{order.number}",
            "Created date (UTC)": str(order.at),
            "Amount": f"{order.total * rate:.2f}",
            "Amount Refunded": f"{refunded(order) * rate:.2f}",
            "Currency": currency,
            "Converted Amount": f"{order.total:.2f}",
            "Converted Amount Refunded": f"{refunded(order):.2f}",
            "Decline Reason": "insufficient_funds" * is_unpaid(order),
            "Fee": "0.30",
            "Status": "Failed" if is_unpaid(order) else "Refunded" if refunded(order) == order.total else "Paid",
            "Customer ID": f"cus_{order.customer}" * (order.number % 5 == 0),
            "Customer Email": email(order.customer),
            "Invoice ID": "",
        }


def square(orders=ORDERS):
    for order in (order for order in orders if not is_unpaid(order)):
        for kind, amount in [("Payment", f"${order.total:,.2f}"), ("Refund", f"-${refunded(order):,.2f}")]:
            if amount != "-$0.00":
                yield {
                    "Date": f"{local(order, 'America/Los_Angeles'):%Y-%m-%d}",
                    "Time": f"{local(order, 'America/Los_Angeles'):%H:%M:%S}",
                    "Time Zone": "Pacific Time (US & Canada)",
                    "Gross Sales": "$9,999.00",
                    "Net Sales": amount,
                    "Total Collected": "$9,999.00",
                    "Net Total": "$1.00",
                    "Transaction ID": f"t{order.number}",
                    "Partial Refunds": "$0.00",
                    "Event Type": kind,
                    "Customer ID": order.customer,
                    "Customer Name": "Ann Lee",
                }


def woocommerce_status(order):
    unpaid = ["Cancelled", "Failed", "Pending payment"][order.number % 3]
    return unpaid if is_unpaid(order) else "Refunded" if refunded(order) == order.total else "Completed"


def woocommerce_plugin():
    for order in ORDERS:
        for line in lines(order):
            yield {
                "Order Number": order.number,
                "Order Status": woocommerce_status(order),
                "Order Date": f"{order.at:%Y-%m-%d %H:%M}",
                "Customer User ID": order.customer * (order.number % 2),  # guests are 0
                "Email (Billing)": email(order.customer),
                "Order Subtotal Amount": f"{order.total - 2:.2f}",
                "Order Refund Amount": f"{refunded(order):.2f}",
                "Order Total Amount": f"{order.total:.2f}",
                "Item #": line + 1,
                "Quantity": 1,
                "Item Cost": "3.00",
            }


def woocommerce_analytics():
    for order in ORDERS:
        yield {
            "Date": str(order.at),
            "Order #": order.number,
            "N. Revenue (formatted)": f"৳{order.total:,.0f}",
            "Status": woocommerce_status(order).lower(),
            "Customer": f"Ann {'ABCDEFGHIJKLM'[order.customer]}",
            "Customer type": "returning",
            "Net Sales": f"{order.total - refunded(order):.2f}",
        }


def amazon():
    preamble = '"Includes Amazon Marketplace, Fulfillment by Amazon (FBA), and Amazon Webstore transactions"\n'
    preamble += '"All amounts in USD, unless specified"\n"Definitions:"\n' + '"Other: fees, taxes, and so on"\n' * 4
    records = [
        {
            "date/time": f"{local(order, 'America/Los_Angeles'):%b %-d, %Y %-I:%M:%S %p %Z}",
            "type": kind,
            "order id": f"111-{order.number}" * (kind != "Transfer"),
            "sku": order.customer if kind != "Transfer" else "",
            "product sales": f"{amount:,.2f}",
            "selling fees": "-1.00",
            "total": "-1,052.64",
        }
        for order in ORDERS
        for kind, amount in ([("Transfer", 0)] if is_unpaid(order) else [("Order", order.total)])
        + [("Refund", -refunded(order))] * bool(refunded(order))
    ]
    return preamble + as_csv(records, quoting=1)


EXPORTS = {
    "shopify": (as_csv([*shopify()]), sales(customer=email, amount=paid)),
    "stripe": (as_csv([*stripe()]), sales(customer=email, amount=paid)),
    "square": (as_csv([*square()]), sales(amount=net)),
    "woocommerce plug-in": (as_csv([*woocommerce_plugin()]), sales(customer=email, amount=paid)),
    "woocommerce analytics": (
        as_csv([*woocommerce_analytics()]),
        sales(customer=lambda customer: f"Ann {'ABCDEFGHIJKLM'[customer]}", amount=net),
    ),
    "amazon": (amazon(), sales(amount=net)),
}


@pytest.mark.parametrize("shop", EXPORTS)
def test_the_proposal_gives_the_true_sales_and_can_be_typed_in(desk, shop):
    file, true_sales = EXPORTS[shop]
    proposal = desk.add(file, "--yes").ok().output.splitlines()[0].partition("seem to be: ")[2]
    assert desk.sales() == true_sales
    desk.add(file, *shlex.split(proposal)).ok()
    assert desk.sales() == true_sales


@pytest.mark.parametrize("shop", ["shopify", "stripe", "square", "amazon"])
def test_the_proposal_gives_the_true_times(desk, shop):
    desk.add(EXPORTS[shop][0], "--yes").ok()
    paid_at = {at for _, at, amount in desk.staged() if amount and amount > 0}
    assert {order.at for order in ORDERS if net(order)} <= paid_at <= {order.at for order in ORDERS}


def test_a_later_export_of_square_has_its_time_in_three_columns_too(desk):
    desk.add(as_csv([*square(ORDERS[:30])]), "--yes").ok()
    desk.load(as_csv([*square(ORDERS[30:])])).ok()
    assert {at for _, at, _ in desk.staged()} == {order.at for order in ORDERS if not is_unpaid(order)}


def test_a_later_export_of_stripe_corrects_the_status_of_earlier_payments(desk):
    desk.add(as_csv([*stripe(ORDERS[:40], is_unpaid=lambda order: False)]), "--yes").ok()
    desk.load(as_csv([*stripe()])).ok()
    assert desk.sales() == sales(customer=email, amount=paid)


def test_a_later_export_of_shopify_with_new_refunds_counts_each_order_once(desk):
    order_lines = [*shopify()]
    desk.add(as_csv([line | {"Refunded Amount": ""} for line in order_lines[:81]]), "--yes").ok()
    desk.load(as_csv(order_lines[30:])).ok()
    assert desk.sales() == sales(customer=email, amount=paid)


def test_several_currencies_are_not_proposed_as_one_sum(desk):
    unconverted = [{header: row[header] for header in row if "Converted" not in header} for row in stripe()]
    assert "several currencies (jpy, usd)" in desk.add(as_csv(unconverted), "--yes").refusal()


def with_lines(orders=ORDERS, **spelt):
    return [row | {"item": line} for order in orders for row in rows([order], **spelt) for line in lines(order)]


@pytest.mark.parametrize("options", [NAMED, NAMED[:6], ["--yes"]])
def test_a_total_that_is_repeated_on_each_line_is_named(desk, options):
    assert "'total' seems to be the order's total, repeated" in desk.add(as_csv(with_lines()), *options).refusal()


def test_the_user_says_whose_the_amount_is(desk):
    desk.add(as_csv(with_lines()), *NAMED, "--amount-per", "order", "--split-by", "item").ok()
    assert desk.sales() == sales()
    millionths = sum(round(amount * 1e6) for *_, amount in desk.staged())  # as features add them up
    assert millionths == sum(round(order.total * 1e6) for order in ORDERS)
    desk.add(as_csv(with_lines()), *NAMED, "--amount-per", "line").ok()
    assert desk.sales() == sales(amount=lambda order: order.total * len(lines(order)))


def test_a_total_that_only_a_later_file_repeats_is_named(desk):
    first, later = (
        as_csv(part).replace("total", "order_total") for part in (rows(ORDERS[:30]), with_lines(ORDERS[30:]))
    )
    desk.add(first, "--yes").ok()
    assert "repeated on each of its lines" in desk.load(later).refusal()
    assert desk.staged() == expected(ORDERS[:30])


def test_honest_lines_are_taken_as_they_are(desk):
    rng = random.Random(0)
    few_prices = [row | {"total": rng.choice([5, 5, 5, 9])} for row in with_lines()]
    one_price = with_lines(total=lambda order: 12)
    for records in (few_prices, one_price):
        desk.add(as_csv(records), *NAMED).ok()
        assert sum(desk.sales().values()) == sum(row["total"] for row in records)
    seats = as_csv(with_lines()).replace("total", "price")
    desk.add(seats, *NAMED, "--amount", "price").ok()
    assert desk.sales() == sales(amount=lambda order: order.total * len(lines(order)))
