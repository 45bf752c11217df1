"""Features and labels by brute force: every value is worked out afresh from the events, with dates and Decimals."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import count, pairwise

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
        return date(year, month + 1, min(start.day, monthrange(year, month + 1)[1]))
    return start + periods * DAY * (7 if grain == "week" else 1)


def within(events, start, end):
    return [event for event in events if start <= event.at.date() < end]


def money(events):
    return sum(event.amount or 0 for event in events)


def over(numerator, denominator):
    return None if numerator is None or not denominator else float(numerator) / float(denominator)


def periods_apart(event, stamp, grain):
    """Which period from the stamp holds the event: 0 is the one that begins there, and -1 the one before."""
    day = event.at.date()
    if day >= stamp:
        return next(periods for periods in count() if day < moved(stamp, periods + 1, grain))
    return next(periods for periods in count(-1, -1) if day >= moved(stamp, periods, grain))


def grid(events, step, as_of=None):
    as_of = as_of or max(event.at for event in events).date() + DAY
    for who in {event.who for event in events} - {None}:
        own = [event for event in events if event.who == who]
        stamp = moved(start_of(min(event.at for event in own).date(), step), 1, step)
        while stamp <= as_of:
            yield who, stamp, own, as_of
            stamp = moved(stamp, 1, step)


def orders_by_period(own, seen, stamp, grain):
    """As count(distinct order) has them."""
    return len({(periods_apart(event, stamp, grain), event.order) for event in seen})


def orders_begun(own, seen, stamp, grain):
    """Those whose first purchase is among the events seen."""
    first = {event.order: event for event in sorted(own, key=lambda event: event.at, reverse=True) if event.buys}
    return sum(event in seen for event in first.values())


def features(events, grain, windows, kinds, orders=orders_by_period, *, step=None, as_of=None):
    rows = grid(events, step or grain, as_of)
    return {(who, stamp): _row(own, stamp, grain, windows, kinds, orders) for who, stamp, own, _ in rows}


def _row(own, stamp, grain, windows, kinds, orders):
    row, spans = {}, [1, *windows]
    suffix = {span: f"_{span}{grain[0]}" if span > 1 else "" for span in spans}
    for span, end in suffix.items():
        seen = within(own, moved(stamp, -span, grain), stamp)
        totals = {
            "sales": money(seen),
            "orders": orders(own, seen, stamp, grain),
            "units": sum(event.quantity for event in seen),
            "purchase_flag": len({periods_apart(event, stamp, grain) for event in seen if event.buys}),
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


def labels(events, grain, horizons, *, step=None, as_of=None):
    rows = {}
    for who, stamp, own, complete in grid(events, step or grain, as_of):
        row = rows[who, stamp] = {}
        for horizon in horizons:
            end, name = moved(stamp, horizon, grain), f"_next_{horizon}{grain[0]}"
            ahead = within(own, stamp, end)
            row["purchase_flag" + name] = int(any(event.buys for event in ahead)) if end <= complete else None
            row["sales" + name] = money(ahead) if end <= complete else None
    return rows
