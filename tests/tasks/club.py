"""A made-up club with purchases, products, support calls and a table of members, and plain answers about it."""

import numpy as np
import pandas as pd

ZONE = "Europe/Berlin"
FIRST_DAY, END = pd.Timestamp("2020-01-06"), pd.Timestamp("2021-07-05")
SIZE = 400
ODD_FUEL = r"count_if(department in ('FUEL', '{{ 1 / 0 }}', '{% if %}', 'it\'s \\ {# \"', 'é')) > 0"
rng = np.random.default_rng(7)

_plans = rng.choice(["basic", "plus", "it's <b>gold</b>"], SIZE)
_rates = rng.gamma(2, 0.03, SIZE) * np.where(_plans == "plus", 1.5, 1)  # purchases a day
_starts = rng.integers(0, 300, SIZE)
_ends = np.minimum(_starts + rng.exponential(900, SIZE).astype(int) + 30, (END - FIRST_DAY).days)
_ids = np.array([f"m{number:03d}" for number in range(SIZE)])


def _events(rates):
    member = np.repeat(np.arange(SIZE), rng.poisson(rates * (_ends - _starts)))
    # Some fall in the first hour of a day in Berlin, which is still the day before in UTC.
    minutes = rng.integers(_starts[member], _ends[member]) * 1440 + rng.choice([10, 600, 1400], len(member))
    return pd.DataFrame({"member_id": _ids[member], "at": FIRST_DAY + pd.to_timedelta(minutes, "min")}), member


PRODUCTS = pd.DataFrame(
    {"product_id": [f"p{number}" for number in range(60)], "department": ["FUEL", "FOOD", "TOYS"] * 20}
)
PURCHASES, _buyer = _events(_rates)
PURCHASES["product_id"] = rng.choice(PRODUCTS["product_id"], len(PURCHASES), p=np.arange(1, 61) / 1830)
PURCHASES["quantity"] = rng.integers(1, 4, len(PURCHASES))
PURCHASES["paid"] = (rng.lognormal(3, 0.6, SIZE)[_buyer] * rng.gamma(4, 0.25, len(PURCHASES))).round(2)
PURCHASES["paid"] *= rng.choice([1, -1], len(PURCHASES), p=[0.98, 0.02])
CALLS, _ = _events(np.full(SIZE, 0.02))

MEMBERS = pd.DataFrame(
    {
        "member_id": _ids,
        "plan": _plans,
        "newsletter": rng.choice(["yes", "no"], SIZE),
        "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 18000, SIZE), "D"),
        "email": [f"person{number}@example.org" for number in range(SIZE)],
        "remark": [f"rang about the bill of week {number} again" for number in range(SIZE)],
        "card_number": np.arange(SIZE) + 50_000,
    }
)

# As a shop exports its customers: with what they have done up to that day.
TOTALS = PURCHASES.groupby("member_id").agg(
    total_spent=("paid", "sum"), first_order=("at", "min"), last_order=("at", "max")
)
TOTALS = TOTALS.round({"total_spent": 2}).reset_index()


def _accounts(count=1500):
    """Every tenth row is there again under another key, and the last 100 have no value yet."""
    plan, fee = rng.choice(["basic", "plus", "gold"], count), rng.normal(50, 15, count).round(2)
    is_paper, opened = rng.random(count) < 0.5, rng.integers(0, 2000, count)
    risk = -1.5 + 1.5 * (plan == "basic") + is_paper + (fee - 50) / 20 + (opened - 1000) / 600
    is_closed = rng.logistic(size=count) < risk
    rows = pd.DataFrame(
        {
            "Plan": plan,
            "Fee": fee,
            "Paper": np.where(is_paper, "yes", "no"),
            "Opened": pd.Timestamp("2015-01-01") + pd.to_timedelta(opened, "D"),
            "Status": np.where(is_closed, "closed", "open"),
            "Exit Survey": np.where(is_closed, rng.choice(["price", "moved"], count), None),
            "Margin": np.where(np.arange(count) < count - 100, (fee - 50 + rng.normal(0, 8, count)).round(2), np.nan),
        }
    )
    rows = pd.concat([rows, rows.iloc[::10]], ignore_index=True)
    return rows.assign(account_id=[f"a{number}" for number in range(len(rows))])


ACCOUNTS = _accounts()
ANSWERS = pd.DataFrame(
    {
        "member_id": rng.choice(_ids, 900),
        "event_timestamp": FIRST_DAY
        + pd.to_timedelta(rng.choice(np.arange(100 * 24, 500 * 24), 900, replace=False), "h"),
    }
)
ANSWERS["label"] = rng.random(900) < np.where(
    MEMBERS.set_index("member_id")["plan"][ANSWERS["member_id"]] == "plus", 0.7, 0.2
)

PLANS = pd.DataFrame({"name": ["basic", "plus"], "fee": [5.0, 12.5]})  # one plan is missing


def _passes(count=150):
    """Season tickets, which are cancelled or run out, are still used for a while after, and may be bought again."""
    events = []
    for holder in range(count):
        day = int(rng.integers(0, 200))
        while day < 500:
            length = int(rng.integers(0, 150))
            events += [(holder, day, "bought"), (holder, day + length, rng.choice(["cancelled", "ran out"]))]
            events += [(holder, visit, "visit") for visit in day + rng.integers(0, length + 25, 8)]
            day += length + int(rng.integers(1, 300))
    rows = pd.DataFrame(events, columns=["holder_id", "day", "kind"]).query(f"day < {(END - FIRST_DAY).days}")
    return rows.assign(holder_id="h" + rows["holder_id"].astype(str), day=FIRST_DAY + pd.to_timedelta(rows["day"], "D"))


PASSES = _passes()


def local(stamp):
    return pd.Timestamp(stamp).tz_convert(ZONE).tz_localize(None)


def purchases(stamp, start, end):
    """Those from one offset after a stamp up to another, by the club's clock. A start of None is the beginning."""
    rows = PURCHASES.merge(PRODUCTS)
    first = FIRST_DAY if start is None else local(stamp) + start
    return rows[(rows["at"] >= first) & (rows["at"] < local(stamp) + end)]


def days(count):
    return pd.DateOffset(days=count)
