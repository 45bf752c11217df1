"""The plain rules that a model has to beat. Each learns what little it needs from the rows before the test."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lookback.modelling.encoding import STAMP
from lookback.modelling.lifetimes import BgNbd, GammaGamma
from lookback.modelling.metrics import mean_auc
from lookback.modelling.rows import Rows
from lookback.modelling.splits import Horizon
from lookback.tasks.dataset import Dataset
from lookback.tasks.headers import static_headers
from lookback.tasks.labels import OUTCOME
from lookback.warehouse.wording import ACTIVE_DAYS, RECENCY, TENURE, describe

ROWS_TO_LEARN_FROM = 20_000
YEAR = Horizon.parse("52w")
BINS = 10
FAR = 1e30  # stands for a null, beyond every value


@dataclass(frozen=True)
class Baseline:
    title: str
    scores: np.ndarray  # of the test rows


def plain_baselines(dataset: Dataset) -> dict[str, Baseline]:
    if dataset.rows.is_regression:
        overall = Baseline("One average for all", np.full(len(dataset.test_rows), dataset.before_test.labels.mean()))
        return (_past_totals(dataset) or _best_column(dataset)) | {"overall_average": overall}
    return (by_activity(dataset) or _best_column(dataset)) | _last_answer(dataset)


def by_activity(dataset: Dataset) -> dict[str, Baseline]:
    """Rankings by recency and by frequency, each in the direction that did better just before the test."""
    earlier, test = dataset.part("validation") or dataset.before_test, dataset.test_rows
    if RECENCY not in test.features or not earlier.rankable_lists():
        return {}
    rules = {"recent": lambda rows: -np.nan_to_num(rows.column(RECENCY), nan=FAR)}
    if window := longest_window(test.features, "active_days") or longest_window(test.features, "orders"):
        rules["frequent"] = lambda rows: np.nan_to_num(rows.column(window[1]))
    baselines = {}
    for name, rule in rules.items():
        sign, end = (1, "first") if mean_auc(earlier, rule(earlier)) >= 0.5 else (-1, "last")
        baselines[f"most_{name}_first"] = Baseline(f"Most {name} {end}", sign * rule(test))
    return baselines


def longest_window(features: Collection[str], measure: str) -> tuple[Horizon, str] | None:
    """The length of a measure's longest window, and the name of that feature. Users choose the windows."""
    matches = (re.fullmatch(rf"{measure}_(\d+[dwm])", name) for name in features)
    windows = [(Horizon.parse(match[1]), match[0]) for match in matches if match]
    return max(windows, key=lambda window: window[0].days, default=None)


def usual_sales(matrix: np.ndarray, features: tuple[str, ...], horizon: Horizon) -> np.ndarray | None:
    """Each row's own average over one horizon, if the features have sales."""
    if not (window := longest_window(features, "sales")) or TENURE not in features:
        return None
    sales, tenure = (matrix[:, features.index(name)] for name in (window[1], TENURE))
    return _per_horizon(sales, days=np.minimum(tenure, window[0].days), horizon=horizon)


def _per_horizon(total: np.ndarray, *, days: np.ndarray, horizon: Horizon) -> np.ndarray:
    """A total's rate per horizon. It counts at least one horizon, so that a first purchase is not taken for a habit."""
    return np.nan_to_num(total / np.maximum(days, horizon.days) * horizon.days).clip(min=0)


def _last_answer(dataset: Dataset) -> dict[str, Baseline]:
    """The label of one horizon earlier, which is known by the stamp."""
    task, test = dataset.task, dataset.test_rows
    if not (task.horizon and task.labels.on_grid):
        return {}
    earlier = task.horizon.ends(test.stamps.tz_convert(task.view.timezone), times=-1)
    earlier = earlier.where(task.horizon.ends(earlier) <= test.stamps)  # months differ in length
    known = task.labels.read(list(earlier.dropna().unique().to_pydatetime()))
    asked = pd.DataFrame({task.view.entity: test.entities, STAMP: earlier.tz_convert("UTC")})
    answers = asked.merge(known, how="left")[OUTCOME].fillna(dataset.before_test.labels.mean())
    return {"same_as_last_time": Baseline("Same answer as last time", answers.to_numpy())}


def _past_totals(dataset: Dataset) -> dict[str, Baseline]:
    """For a sum or count: the same in the past, and what the BG/NBD and Gamma-Gamma models make of that."""
    task, test, horizon = dataset.task, dataset.test_rows, dataset.task.horizon
    if not (horizon and task.adds_up and {RECENCY, TENURE, ACTIVE_DAYS} <= set(test.features)):
        return {}
    last, year, lifetime = (
        task.labels.looking_back(test.entities, test.stamps, span) for span in (horizon, YEAR, None)
    )
    if last is None or year is None or lifetime is None:
        return {}
    average = _per_horizon(year, days=np.minimum(test.column(TENURE), YEAR.days), horizon=horizon)
    return {
        "own_average": Baseline(f"Each {task.words.one}'s own average", average),
        "same_as_last_time": Baseline(f"Same as in the last {horizon.in_words}", last),
        "bg_nbd": Baseline("BG/NBD with Gamma-Gamma", _bg_nbd(test, lifetime, horizon)),
    }


def _bg_nbd(rows: Rows, lifetime_totals: np.ndarray, horizon: Horizon) -> np.ndarray:
    """A purchase is a day with one. The models need no labels, so each date fits them to its rows' own past."""
    expected = np.zeros(len(rows))
    for places in rows.dates().values():
        buyers = places[rows.column(ACTIVE_DAYS)[places] > 0]
        if not len(buyers):
            continue
        purchases, age = rows.column(ACTIVE_DAYS)[buyers], rows.column(TENURE)[buyers]
        history = purchases - 1, age - rows.column(RECENCY)[buyers], age
        mean_value = (lifetime_totals[buyers] / purchases).clip(min=0)
        some = slice(None, None, 1 + len(buyers) // ROWS_TO_LEARN_FROM)
        visits = BgNbd.fit(*(values[some] for values in history)).expected_purchases(horizon.days, *history)
        value = GammaGamma.fit(purchases[some], mean_value[some]).expected_value(purchases, mean_value)
        expected[buyers] = visits * value
    return expected


def _best_column(dataset: Dataset) -> dict[str, Baseline]:
    """The mean label by the value, or the tenth, of the one column that explained most before the test."""
    earlier, test = dataset.before_test.about(ROWS_TO_LEARN_FROM), dataset.test_rows
    learn, check = earlier.where(slice(0, None, 2)), earlier.where(slice(1, None, 2))

    def means(name: str, source: Rows, target: Rows) -> np.ndarray:
        values = [np.nan_to_num(rows.column(name), nan=-FAR) for rows in (source, target)]
        if name not in source.categories and len(np.unique(values[0])) > BINS:
            edges = np.quantile(values[0], np.linspace(0, 1, BINS + 1)[1:-1])
            values = [np.searchsorted(edges, own) for own in values]
        by_value = pd.Series(source.labels).groupby(values[0]).mean()
        return pd.Series(values[1]).map(by_value).fillna(source.labels.mean()).to_numpy()

    best = min(earlier.used, key=lambda name: np.square(means(name, learn, check) - check.labels).sum())
    title = describe(test.features, static_headers(dataset.task))[best].title
    return {"best_column": Baseline(f"By {title} alone", means(best, earlier, test))}
