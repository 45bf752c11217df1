"""Later exports: no row counts twice, none is lost, and a file that is unlike the earlier ones stops the load."""

import itertools
import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookback import engine
from lookback.errors import LookbackError
from lookback.loading import add, append
from lookback.loading.events import Events
from lookback.loading.storage import overlap
from lookback.loading.values.columns import Spelling
from lookback.workspace import scaffold


def orders(count=300, seed=0):
    rng = random.Random(seed)
    seconds = sorted(rng.sample(range(150 * 86400), count))
    return pd.DataFrame(
        {
            "order": [f"o{i}" for i in range(count)],
            "who": [f"{rng.randrange(1, 40):05}" for _ in seconds],
            "at": [datetime(2020, 1, 1) + timedelta(seconds=second) for second in seconds],
            "total": [round(rng.lognormvariate(3, 0.8), 2) for _ in seconds],
            "tax": "0.00",
            "status": "open",
        }
    )


ORDERS = orders()
LINES = ORDERS.loc[np.repeat(ORDERS.index, [1, 2, 3] * 100)].reset_index(drop=True)  # an order's lines are all equal


class Shop:
    """Loads with no engine, which only needs to be told of the finished table."""

    def __init__(self, folder):
        self.workspace, self.folder, self.numbers = scaffold.init(folder), folder, itertools.count()

    def save(self, frame, suffix="csv"):
        path = self.folder / f"{next(self.numbers)}.{suffix}"
        (frame.to_excel if suffix == "xlsx" else frame.to_csv)(path, index=False)
        return path

    def add(self, *frames, overrides=overlap.NO_OVERRIDES, **options):
        events = Events("shop", "who", "at", **{"amount": "total", "order": "order"} | options)
        files = [str(self.save(frame)) for frame in frames]
        add.add(self.workspace, files, events, Spelling(), print, overwrite=True, overrides=overrides)

    def load(self, frame, suffix="csv", **overrides):
        files = [self.save(frame, suffix)]
        return append.append(self.workspace, "shop", files, Spelling(), overlap.Overrides(**overrides))

    def rows(self):
        stored = pd.read_parquet(self.workspace.raw / "shop").sort_values(["at", "total"])
        return stored.assign(at=stored["at"].dt.tz_localize(None), total=stored["total"].astype(float))

    def has(self, frame):
        columns = ["who", "at", "total"]
        return self.rows()[columns].to_numpy().tolist() == frame[columns].to_numpy().tolist()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "reach", lambda workspace: None)
        patch.setattr(engine, "announce", lambda workspace: None)
        yield Shop(tmp_path_factory.mktemp("overlap"))


@pytest.mark.slow
@settings(max_examples=12)
@given(st.sampled_from(["orders", "lines"]), st.integers(50, 200), st.integers(0, 40), st.booleans())
def test_overlapping_exports_give_each_row_once_or_a_message_in_one_command_as_in_two(shop, kind, cut, shared, ids):
    rows, options = {"orders": ORDERS, "lines": LINES}[kind], {} if ids else {"order": None}
    while rows["order"][cut] == rows["order"][cut - 1]:  # an export ends after a whole order
        cut += 1
    first, second = rows[:cut], rows[cut - shared :].sample(frac=1, random_state=0)

    def together():
        shop.add(first, second, **options)

    def in_turn():
        shop.add(first, **options)
        shop.load(second)

    outcomes = set()
    for way in (together, in_turn):
        try:
            way()
            outcomes.add(shop.has(rows))
        except LookbackError as error:
            outcomes.add("overlap" in str(error) and "refused")
    assert outcomes == {True} or (outcomes == {"refused"} and kind == "lines" and 0 < shared < 15)


def test_unused_columns_do_not_make_a_row_new_and_take_the_later_values(shop):
    shop.add(ORDERS[:200])
    assert "Added 0 rows" in shop.load(ORDERS[:200].assign(tax=0), "xlsx")
    assert "Added 100 rows" in shop.load(ORDERS[190:].assign(status="shipped").drop(columns="tax"))
    assert shop.has(ORDERS)
    assert list(shop.rows()["status"]) == ["open"] * 190 + ["shipped"] * 110
    assert shop.rows()["tax"].count() == 200


def test_rows_that_may_be_second_sales_are_the_users_call(shop):
    days = LINES.assign(at=LINES["at"].dt.normalize())
    later = pd.concat([days[:300:50], days[300:]])
    shop.add(days[:300], order=None)
    with pytest.raises(LookbackError, match="6 of the 306 rows"):
        shop.load(later)
    assert "Added 306 rows" in shop.load(later, keep_repeats=True)


@pytest.mark.parametrize("rows", [ORDERS, LINES], ids=["orders", "lines"])
@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(total=rows["total"].mask(rows.index == 150, 1.25)),
        lambda rows: rows.assign(at=rows["at"].dt.floor("min")),
        lambda rows: rows.assign(at=rows["at"] - timedelta(hours=5)),
    ],
    ids=["a corrected amount", "lost seconds", "another zone"],
)
def test_an_overlap_that_was_altered_is_never_counted_twice(shop, rows, change):
    shop.add(rows[:200])
    with pytest.raises(LookbackError, match="seem to overlap"):
        shop.load(change(rows[140:]))
    assert shop.has(rows[:200])


def test_a_later_refund_of_an_order_is_new(shop):
    shop.add(ORDERS)
    refunds = ORDERS[-10:].assign(at=ORDERS["at"] + timedelta(hours=2), total=-ORDERS["total"])
    assert "Added 10 rows" in shop.load(refunds)


UNLIKE = {
    "'who' is blank in 100%": lambda rows: rows.assign(who=None),
    "'total' is blank in 50%": lambda rows: rows.assign(total=rows["total"].mask(rows.index >= 250)),
    "lost or gained leading zeros": lambda rows: rows.assign(who=rows["who"].astype(int)),
    "spelt another way": lambda rows: rows.assign(who="#" + rows["who"]),
    "ids in 'who' are like": lambda rows: rows.assign(who=rows["who"] + "@example.com"),
    "as in another unit": lambda rows: rows.assign(total=(rows["total"] * 100).round()),
}


@pytest.mark.parametrize("message", UNLIKE)
def test_an_unlike_file_stops_the_load_and_loses_nothing(shop, message):
    unlike = UNLIKE[message](ORDERS[200:])
    shop.add(ORDERS[:200], row_key=("order",))
    for attempt in (lambda: shop.load(unlike), lambda: shop.add(ORDERS[:200], unlike)):
        with pytest.raises(LookbackError, match=message):
            attempt()
    assert shop.has(ORDERS[:200])
    assert "Added 100 rows" in shop.load(unlike, force=True)


def test_a_key_corrects_rows_but_erases_no_value_unasked(shop):
    corrected = ORDERS.assign(total=ORDERS["total"].mask(ORDERS.index == 150, 1.25))
    shop.add(ORDERS[:200], corrected[100:], row_key=("order",))
    with pytest.raises(LookbackError, match="1 of its rows would replace a value of 'who' by a blank"):
        shop.load(corrected.assign(who=ORDERS["who"].mask(ORDERS.index == 7)))
    assert shop.has(corrected)


def test_a_key_that_equal_lines_share_is_no_key(shop):
    with pytest.raises(LookbackError, match="no row key"):
        shop.add(LINES, row_key=("order",))


@pytest.mark.slow
def test_ordinary_later_files_just_load(shop):
    shop.add(ORDERS[:100])
    assert "no rows" in shop.load(ORDERS[:0])
    (empty := shop.folder / "empty.csv").touch()
    assert "no rows" in append.append(shop.workspace, "shop", [empty], Spelling())
    shop.load(ORDERS[100:150].drop(columns="status"))
    shop.load(ORDERS[150:200][ORDERS.columns[::-1]].rename(columns=str.upper).assign(note="new"))
    for start in range(200, 300, 7):
        shop.load(ORDERS[start : start + 7])
    assert shop.has(ORDERS)
    assert (shop.rows()["status"].count(), shop.rows()["note"].count()) == (250, 50)
    with pytest.raises(LookbackError, match="no column 'total'"):
        shop.add(ORDERS[:100], ORDERS[100:].drop(columns="total"))
    with pytest.raises(LookbackError, match="--into takes a source"):
        append.append(shop.workspace, "nothing", [empty], Spelling())
