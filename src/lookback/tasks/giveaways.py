"""Static columns that give the outcome away.

A table without dates is as it stood when exported, so any column may have been filled in after the outcome.
"""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from lookback.errors import LookbackError
from lookback.modelling.categories import NULL
from lookback.modelling.ranking import Ranking
from lookback.modelling.rows import Rows
from lookback.modelling.splits import hash_parts
from lookback.modelling.suspects import ALMOST_PERFECT
from lookback.warehouse.wording import ACTIVE_DAYS, RECENCY

# A column sets apart half of the rows of one outcome, with under one in a hundred of the other among them.
SET_APART, STRAYS = 0.5, 0.01
# The reputation, views and votes of Cross Validated's users have 0.36 to 0.62 with their days with a post.
CORRELATION_OF_A_TOTAL = 0.3
FEWEST_ENTITIES = 50


def find(rows: Rows, columns: Collection[str]) -> dict[str, str]:
    """What is too good about each of these columns that gives the outcome away."""
    halves = hash_parts(rows.units, 2, "giveaways") == 1 if rows.categories.intersection(columns) else None
    found = {}
    for name in columns:
        values = rows.column(name)
        if halves is not None and name in rows.categories:
            orders = [_means_of_the_other_half(values, rows.labels, halves)]
        else:
            orders = [np.where(np.isnan(values), end, values) for end in (-np.inf, np.inf)]
        judge = _of_a_number if rows.is_regression else _of_a_yes_or_no
        if evidence := next(filter(None, (judge(rows.labels, order) for order in orders)), None):
            found[name] = evidence
    return found


def find_summaries(rows: Rows, columns: Collection[str], dates: Collection[str]) -> dict[str, str]:
    """The columns that sum up an entity's events to the day of the export, such as `total_spent` or `last_order_at`.

    They tell too little of any one label for `find` to see, but they follow the events that are known.
    """
    if not {RECENCY, ACTIVE_DAYS} <= set(rows.features):
        return {}
    latest = rows.where(~pd.Series(rows.entities).duplicated(keep="last").to_numpy())
    recency, active_days = latest.column(RECENCY), latest.column(ACTIVE_DAYS)
    found = {}
    for name in (name for name in columns if name not in rows.categories):
        values = latest.column(name)
        is_known = ~np.isnan(values) & ~np.isnan(active_days)
        if name in dates:
            is_last = (np.abs(values - recency) <= 1)[is_known & (active_days > 1)]
            if len(is_last) >= FEWEST_ENTITIES / 5 and is_last.mean() > 0.5:
                found[name] = "is the day of the last event, which tells that no other followed"
        elif is_known.sum() >= FEWEST_ENTITIES and len(np.unique(values[is_known])) > 2:
            correlation = _rank_correlation(values[is_known], active_days[is_known])
            if correlation - 1 / np.sqrt(is_known.sum()) >= CORRELATION_OF_A_TOTAL:  # less its standard error
                found[name] = (
                    f"grows with the number of events (rank correlation {correlation:.2f}), "
                    "as a total up to the day of the export does"
                )
    return found


def refuse(task: str, found: Mapping[str, str]) -> None:
    if not found:
        return
    names = [name.rpartition(":")[2] for name in found]
    causes = " ".join(f"{name} {evidence}." for name, evidence in zip(names, found.values(), strict=True))
    without, confirm = (" ".join(f"--{option} {name}" for name in names) for option in ("without", "confirm"))
    raise LookbackError(
        f"A table without dates seems to give the outcome away, so nothing was saved. {causes} If such a column is "
        f"filled in or changed after the outcome, train {task} again with `{without}`. If it is known beforehand, pass "
        f"`{confirm}`. `lookback ask` takes both options too, and then they last."
    )


def _means_of_the_other_half(codes: np.ndarray, labels: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Each value's mean label among other entities, so that rare values earn nothing by their own rows."""
    places = np.where(np.isnan(codes), NULL, codes).astype(int) - NULL
    means = np.empty(len(codes))
    for half in (halves, ~halves):
        totals, counts = (np.bincount(places[~half], weights, places.max() + 1) for weights in (labels[~half], None))
        means[half] = ((totals + labels.mean()) / (counts + 1))[places[half]]
    return means


def _of_a_yes_or_no(labels: np.ndarray, values: np.ndarray) -> str | None:
    ranking = Ranking.of(labels, values)
    if (auc := 0.5 + abs(ranking.roc_auc() - 0.5)) >= ALMOST_PERFECT:
        return f"alone has an AUC of {auc:.3f}"
    counts = {"yes": ranking.positives, "no": ranking.negatives}
    for answer, opposite in (("yes", "no"), ("no", "yes")):
        own, other = counts[answer], counts[opposite]
        for apart, strays in ((own, other), (own[-1] - own, other[-1] - other)):  # above a value, and below it
            # One more stray than was seen, so that a handful of rows proves nothing.
            share = (apart / own[-1])[(strays + 1) / other[-1] <= STRAYS].max(initial=0)
            if share >= SET_APART:
                return (
                    f"has values in {share:.0%} of the rows with a {answer} that it almost never has with a {opposite}"
                )
    return None


def _rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    if (first == first[0]).all() or (second == second[0]).all():
        return 0
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])


def _of_a_number(labels: np.ndarray, values: np.ndarray) -> str | None:
    correlation = abs(_rank_correlation(labels, values))
    return f"has a rank correlation of {correlation:.3f} with it" if correlation >= ALMOST_PERFECT else None
