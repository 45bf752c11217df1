"""A simulated general store.

The planted truth: each customer orders as a Poisson process at their own gamma-distributed rate, from the day that
they join until an exponentially distributed day when they leave for good. So frequency and recency predict the next
purchase, and category, payment and calendar say nothing about it.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from lookback.simulate.folders import claim
from lookback.workspace.files import replacing

FIRST_DAY = np.datetime64("2019-01-06")  # a Sunday
PAYMENT_TYPES = ("cash", "credit card", "debit card", "gift card", "others")
PRODUCTS = 25
MEAN_LIFETIME_DAYS = 1500
CUSTOMERS_AT_A_TIME = 100_000


@dataclass(frozen=True)
class Shop:
    customers: int = 1000
    weeks: int = 100
    orders_per_year: float = 12
    heavy_lines: int = 0
    seed: int = 0
    churn: bool = True


def write(folder: Path, shop: Shop) -> int:
    """Write the store's four files and `truth.csv`, and return the number of order lines."""
    claim(folder)
    random = np.random.default_rng(shop.seed)
    days, size = shop.weeks * 7, shop.customers
    customer = np.arange(1, size + 1)
    rate = random.gamma(2, shop.orders_per_year / 2, size)
    joins = np.where(random.random(size) < 0.9, 0, random.integers(0, days, size))
    leaves = joins + 1 + random.exponential(MEAN_LIFETIME_DAYS, size).astype(int)
    if not shop.churn:
        leaves = np.full(size, days)
    span = np.minimum(leaves, days) - joins
    orders = random.poisson(rate * span / 365)
    if shop.heavy_lines:
        joins[0], leaves[0], span[0] = 0, days, days
        orders[0] += shop.heavy_lines
    cents = random.integers(200, 60_000, PRODUCTS)

    product = np.arange(PRODUCTS)
    tables = {
        "truth": {
            "customer_id": customer,
            "orders_per_year": rate,
            "joins": FIRST_DAY + joins,
            "leaves": FIRST_DAY + leaves,
        },
        "clustering_customer": {"customer_id": customer, "age": random.integers(18, 80, size)},
        "clustering_product": {
            "product_id": product + 1,
            "category": np.array([*"ABCDE"])[product % 5],
            "price": cents / 100,
        },
        "clustering_payment": {"payment_type_id": range(1, len(PAYMENT_TYPES) + 1), "payment_type": PAYMENT_TYPES},
    }
    for name, columns in tables.items():
        with replacing(folder / f"{name}.csv") as draft:
            csv.write_csv(pa.table(columns), draft)

    written = 0
    with replacing(folder / "rw_sales.csv") as draft, draft.open("wb") as out:
        for block in np.array_split(np.arange(size), math.ceil(size / CUSTOMERS_AT_A_TIME)):
            buyer = np.repeat(block, orders[block])
            day = joins[buyer] + random.integers(0, span[buyer])
            lines = _lines(random, buyer + 1, FIRST_DAY + day, cents, written)
            csv.write_csv(lines, out, csv.WriteOptions(include_header=out.tell() == 0))
            written += len(lines)
    return written


def _lines(random: np.random.Generator, buyer: np.ndarray, day: np.ndarray, cents: np.ndarray, offset: int) -> pa.Table:
    """One line for each order, and a second for one order in fifty, in order of date."""
    order = np.repeat(np.argsort(day, kind="stable"), 1 + (random.random(len(day)) < 0.02))
    product = random.integers(0, PRODUCTS, len(order))
    quantity = random.integers(1, 4, len(order))
    return pa.table(
        {
            "order_id": offset + order + 1,
            "order_item_id": offset + np.arange(1, len(order) + 1),
            "tran_dt": day[order],
            "customer_id": buyer[order],
            "dollars": cents[product] * quantity / 100,
            "qty": quantity,
            "product_id": product + 1,
            "payment_type_id": random.integers(1, len(PAYMENT_TYPES) + 1, len(day))[order],
        }
    )
