"""Made-up orders, and files of them."""

import csv
import io
import random
from dataclasses import dataclass
from datetime import datetime, timedelta

NAMED = ("--entity", "customer_id", "--time", "ordered_at", "--amount", "total", "--order", "order_id")


@dataclass(frozen=True)
class Order:
    number: int
    customer: int
    at: datetime
    total: float


def made_up(count=60):
    rng = random.Random(0)
    times = sorted(datetime(2020, 1, 1) + timedelta(seconds=rng.randrange(360 * 86400)) for _ in range(count))
    return [Order(i, rng.randrange(1, 13), at, rng.randrange(500, 300_000) / 100) for i, at in enumerate(times)]


ORDERS = made_up()


def rows(orders=ORDERS, **spelt):
    """The clean rows, but for the columns given as functions of an order."""
    clean = {
        "order_id": lambda order: f"o{order.number}",
        "customer_id": lambda order: order.customer,
        "ordered_at": lambda order: str(order.at),
        "total": lambda order: f"{order.total:.2f}",
    }
    return [{header: spell(order) for header, spell in (clean | spelt).items()} for order in orders]


def as_csv(records, header=True, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(records[0]), lineterminator="\n", **dialect)
    if header:
        writer.writeheader()
    writer.writerows(records)
    return out.getvalue()


def expected(orders=ORDERS, at=lambda moment: moment):
    """As `Desk.staged` gives them."""
    staged = [(str(order.customer), at(order.at), order.total) for order in orders]
    return sorted(staged, key=lambda row: (row[1], row[0], row[2]))


def sales(orders=ORDERS, customer=str, amount=lambda order: order.total):
    totals = {}
    for order in orders:
        totals[customer(order.customer)] = totals.get(customer(order.customer), 0) + amount(order)
    return {name: round(total, 2) for name, total in totals.items() if round(total, 2)}
