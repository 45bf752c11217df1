"""Features and labels by brute force: every value is worked out afresh from the events, with dates and Decimals."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Event:
    who: str | None
    at: datetime
    amount: Decimal | None
    quantity: int
    order: str
    kind: str | None

    @property
    def buys(self):
        return self.amount is not None and self.amount > 0


def start_of(day, grain):
    while (grain == "week" and day.strftime("%a") != "Sun") or (grain == "month" and day.day != 1):
        day -= DAY
    return day


def moved(start, periods, grain):
    if grain == "month":
        year, month = divmod(start.year * 12 + start.month - 1 + periods, 12)
        return date(year, month + 1, 1)
    return start + periods * DAY * (7 if grain == "week" else 1)


def within(events, start, end):
    return [event for event in events if start <= event.at.date() < end]


def money(events):
    return sum(event.amount or 0 for event in events)


def over(numerator, denominator):
    return None if numerator is None or not denominator else float(numerator) / float(denominator)


def grid(events, grain):
    as_of = max(event.at for event in events).date() + DAY
    for who in {event.who for event in events} - {None}:
        own = [event for event in events if event.who == who]
        stamp = moved(start_of(min(event.at for event in own).date(), grain), 1, grain)
        while stamp <= as_of:
            yield who, stamp, own, as_of
            stamp = moved(stamp, 1, grain)


def orders_by_period(own, seen, grain):
    """As count(distinct order) has them."""
    return len({(start_of(event.at.date(), grain), event.order) for event in seen})


def orders_begun(own, seen, grain):
    """Those whose first purchase is among the events seen."""
    first = {event.order: event for event in sorted(own, key=lambda event: event.at, reverse=True) if event.buys}
    return sum(event in seen for event in first.values())


def features(events, grain, windows, kinds, orders=orders_by_period):
    rows = grid(events, grain)
    return {(who, stamp): _row(own, stamp, grain, windows, kinds, orders) for who, stamp, own, _ in rows}


def _row(own, stamp, grain, windows, kinds, orders):
    row, spans = {}, [1, *windows]
    suffix = {span: f"_{span}{grain[0]}" if span > 1 else "" for span in spans}
    for span, end in suffix.items():
        seen = within(own, moved(stamp, -span, grain), stamp)
        totals = {
            "sales": money(seen),
            "orders": orders(own, seen, grain),
            "units": sum(event.quantity for event in seen),
            "purchase_flag": len({start_of(event.at.date(), grain) for event in seen if event.buys}),
            "active_days": len({event.at.date() for event in seen if event.buys}),
        }
        parts = {f"kind_{name}": money(e for e in seen if e.kind == kind) for name, kind in kinds.items()}
        parts["kind_other"] = money(event for event in seen if event.kind not in kinds.values())
        row |= {name + end: value for name, value in (totals | parts).items()}
        row["aov" + end] = over(totals["sales"], totals["orders"])
        row["aur" + end] = over(totals["sales"], totals["units"])
        if span == spans[-2]:
            row |= {f"{name}{end}_perc": over(value, totals["sales"]) for name, value in parts.items()}
    for short, long in pairwise(spans):
        row[f"sales_{short}{grain[0]}_over{suffix[long]}"] = over(
            row["sales" + suffix[short]], row["sales" + suffix[long]]
        )

    days = sorted({event.at.date() for event in within(own, date.min, stamp) if event.buys})
    gaps = [(later - earlier).days for earlier, later in pairwise(days)]
    recency, last = (stamp - days[-1]).days if days else None, stamp - DAY
    return row | {
        "active_days_lifetime": len(days),
        "recency_days": recency,
        "tenure_days": (stamp - days[0]).days if days else None,
        "last_gap_days": gaps[-1] if gaps else None,
        "mean_gap_days": over(sum(gaps), len(gaps)),
        "overdue": over(recency, over(sum(gaps), len(gaps))),
        "period_end": last,
        "year": last.year,
        "month": last.month,
        "weekofyear": last.isocalendar().week,
    }


def labels(events, grain, horizons):
    rows = {}
    for who, stamp, own, as_of in grid(events, grain):
        row = rows[who, stamp] = {}
        for horizon in horizons:
            end, name = moved(stamp, horizon, grain), f"_next_{horizon}{grain[0]}"
            ahead = within(own, stamp, end)
            row["purchase_flag" + name] = int(any(event.buys for event in ahead)) if end <= as_of else None
            row["sales" + name] = money(ahead) if end <= as_of else None
    return rows
