"""Dates, zones, numbers and ids as shops write them."""

import io
from dataclasses import replace
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from loading.orders import NAMED, ORDERS, as_csv, expected, rows


def dated(form):
    return as_csv(rows(ordered_at=lambda order: order.at.strftime(form)))


def hours_behind(hours):
    return lambda moment: moment + timedelta(hours=hours)


def in_zone(name):
    return lambda moment: moment.replace(tzinfo=ZoneInfo(name)).astimezone(UTC).replace(tzinfo=None)


TIMES = {
    "%Y%m%d%H": lambda moment: moment.replace(minute=0, second=0),
    "%Y%m%d%H%M": lambda moment: moment.replace(second=0),
    "%Y%m%d%H%M%S": hours_behind(0),
    "%m/%d/%Y %I:%M%p": lambda moment: moment.replace(second=0),
    "%Y-%m-%d %H:%M:%S EDT": hours_behind(4),
    "%Y-%m-%d %H:%M:%S -0500": hours_behind(5),
    "%b %d, %Y %I:%M:%S %p PST": hours_behind(8),
    "%d %b %Y %I:%M:%S %p UTC": hours_behind(0),
    "%a %b %d %Y %H:%M:%S GMT+0530 (India Standard Time)": hours_behind(-5.5),
    "%a %b %d %H:%M:%S CET %Y": hours_behind(-1),
    "%Y-%m-%d %H:%M:%S Europe/Berlin": in_zone("Europe/Berlin"),
    "%d.%m.%Y %H:%M:%S Eastern Time (US & Canada)": in_zone("America/New_York"),
    "%Y-%m-%d %H:%M:%S Osaka": hours_behind(-9),
}


@pytest.mark.parametrize("form", TIMES)
def test_times(desk, form):
    desk.add(dated(form), *NAMED).ok()
    assert desk.staged() == expected(at=TIMES[form])


def test_a_spreadsheets_serial_dates(desk):
    serial = rows(ordered_at=lambda order: round(pd.Timestamp(order.at).to_julian_date() - 2415018.5, 6))
    desk.add(as_csv(serial), *NAMED).ok()
    assert desk.staged() == expected()


def test_compact_times_with_a_short_year_are_not_taken_for_epochs(desk):
    for form in ("%y%m%d%H%M", "%y%m%d%H%M%S"):
        assert "year of two digits" in desk.add(dated(form), *NAMED).refusal()


@pytest.mark.parametrize(
    ("abbreviation", "zone", "behind"),
    [
        ("BST", "Europe/London", -1),
        ("BST", "Asia/Dhaka", -6),
        ("IST", "Asia/Kolkata", -5.5),
        ("IST", "Asia/Jerusalem", -2),
        ("CST", "America/Chicago", 6),
        ("CST", "Asia/Shanghai", -8),
    ],
)
def test_an_abbreviation_of_several_zones_is_settled_by_the_timezone(desk, abbreviation, zone, behind):
    file = dated(f"%Y-%m-%d %H:%M:%S {abbreviation}")
    for options in ([], ["--timezone", "Europe/Paris"]):
        assert f"{abbreviation}, which can name several" in desk.add(file, *NAMED, *options).refusal()
    desk.add(file, *NAMED, "--timezone", zone).ok()
    assert desk.staged() == expected(at=hours_behind(behind))


def test_a_header_that_says_utc_holds_in_any_timezone(desk):
    first, later = (as_csv(rows(part)).replace("ordered_at", "Created (UTC)") for part in (ORDERS[:30], ORDERS[30:]))
    desk.add(first, "--yes", "--timezone", "America/New_York").ok()
    desk.load(later).ok()
    assert desk.staged() == expected()


def test_an_accountants_dash_is_zero(desk):
    free = [replace(order, total=0) if order.number % 10 == 0 else order for order in ORDERS]
    desk.add(as_csv(rows(free, total=lambda order: f" ${order.total:,.2f} " if order.total else " $-   ")), *NAMED).ok()
    assert desk.staged() == expected(free)


@pytest.mark.parametrize("form", ["৳{}", "US${}", "{} zł", "kr. {}", "R$ {}", "CHF {}", "{}EUR", "Rs.{}"])
def test_currencies(desk, form):
    desk.add(as_csv(rows(total=lambda order: form.format(f"{order.total:,.2f}"))), *NAMED).ok()
    assert desk.staged() == expected()


@pytest.mark.parametrize("form", ["{}K", "{}¢", "{} PCS", "2 {}", "2${}"])
def test_what_only_looks_like_money_is_refused(desk, form):
    assert "unreadable number" in desk.add(as_csv(rows(total=lambda order: form.format(15))), *NAMED).refusal()


def test_dollars_are_not_added_to_euros(desk):
    mixed = rows(total=lambda order: f"{'$€'[order.number % 2]}{order.total}")
    assert "several currencies ($, €)" in desk.add(as_csv(mixed), *NAMED).refusal()


def test_a_round_id_as_r_writes_it(desk):
    round_ids = [replace(order, customer=100_000) if order.customer == 1 else order for order in ORDERS]
    desk.add(as_csv(rows(round_ids)).replace(",100000,", ",1e+05,", 2), *NAMED).ok()
    assert desk.staged() == expected(round_ids)


@pytest.mark.parametrize(("kind", "limit"), [("float64", 2**53), ("float32", 2**24)])
def test_float_ids_load_only_while_they_have_all_their_digits(desk, kind, limit):
    def parquet(base):
        out = io.BytesIO()
        pd.DataFrame(rows(customer_id=lambda order: base + order.customer)).astype({"customer_id": kind}).to_parquet(
            out
        )
        return out.getvalue()

    assert "with all their digits" in desk.add(parquet(limit), *NAMED, name="ids.parquet").refusal()
    desk.add(parquet(limit - 20), *NAMED, name="ids.parquet").ok()
    assert set(desk.sales()) == {str(limit - 20 + order.customer) for order in ORDERS}


def test_ids_that_lost_digits_before_they_became_text(desk):
    through_floats = as_csv(rows(customer_id=lambda order: float(2**53 + order.customer)))
    assert "with all their digits" in desk.add(through_floats, *NAMED).refusal()
