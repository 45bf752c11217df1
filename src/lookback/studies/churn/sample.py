"""The study's rows: customers who are still subscribed at the reference dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from pyspark.sql import functions as f

from lookback.errors import LookbackError
from lookback.history import OUTCOME, History
from lookback.modelling.rows import Rows
from lookback.modelling.saved import Eligibility
from lookback.modelling.splits import Horizon, hash_parts, hold_out_latest
from lookback.studies.dated import CALENDAR, Sample, labelled_rows, observed
from lookback.warehouse import dbt
from lookback.workspace import Workspace

LABELS = "churn_labels"
ELIGIBILITY = Eligibility("cancellations_lifetime", 0, "Has already cancelled.")
MOST_ROWS = 100_000
MOST_TRAINING_DATES = 24
TEST_ONE_GROUP_IN = 4
FEWEST_CHURNERS = 10


@dataclass(frozen=True)
class Source:
    history: History
    horizon: int  # the first that its labels declare
    caveat: str | None  # what every report on it must say
    model: str  # the name of its model and report

    @classmethod
    def open(cls, workspace: Workspace, name: str | None) -> "Source":
        """Without a name: Sparkify, or else the only source that has cancellations to learn from."""
        models = (node for node in dbt.manifest(workspace)["nodes"].values() if node["resource_type"] == "model")
        metas = {
            node["name"].removesuffix(f"_{LABELS}"): node["config"]["meta"]
            for node in models
            if node["name"].endswith(f"_{LABELS}")
        }
        model = f"churn_{name}" if name else "churn"
        name = name or ("sparkify" if "sparkify" in metas else next(iter(metas)) if len(metas) == 1 else None)
        if name is None or name not in metas:
            raise LookbackError(
                f"Name with --on a source that has cancellations. Built so far: {', '.join(metas) or 'none'}. "
                "For your own log, pass --kind and --cancelled to `lookback add`, then run `lookback build`."
            )
        meta = metas[name]
        return cls(History.open(workspace, name), meta.get("labels", {}).get("horizon", 1), meta.get("caveat"), model)


def retrieve(history: History, horizon: Horizon) -> Sample:
    """The latest dates are the test. Where customers have replicas, each original is also on one side only."""
    history.require(ELIGIBILITY.feature, "says who is still subscribed")
    labels = history.labels(LABELS, "cancelled", horizon.periods)
    stamps, events = history.stamps(), history.events_per_day()
    if labels.where(f.col(OUTCOME).isNotNull()).take(1) and not labels.where(f.col(OUTCOME) == 1).take(1):
        raise LookbackError(
            f"The features of {history.name} are built, but nobody in it cancels within {horizon} of a stamp, so there "
            "is nothing to learn from. Load a log that has cancellations."
        )
    split = hold_out_latest(observed(a_week_apart(stamps), horizon, events), horizon, stamps[-1], MOST_TRAINING_DATES)
    rows, share = labelled_rows([history], labels, split.stamps, MOST_ROWS)
    rows = rows.where(ELIGIBILITY(rows.column(ELIGIBILITY.feature)))
    if rows.groups is not None:
        rows = rows.where((hash_parts(rows.groups, TEST_ONE_GROUP_IN, "test") == 0) == rows.stamps.isin(split.test))
    sample = Sample(history, horizon, split, rows, share, events, "cancellation")

    for part, own, fewest in (("training", sample.train, FEWEST_CHURNERS), ("test", sample.test, 1)):
        churners, stayers = (len(set(own.units[own.labels == label])) for label in (1, 0))
        if min(churners, stayers) < fewest or not own.rankable_dates():
            raise LookbackError(
                f"At the {part} dates, {churners} customers cancelled within {horizon} and {stayers} did not. The "
                f"study needs at least {fewest} of each. Load more customers, or choose another --horizon."
            )
    return sample


def a_week_apart(stamps: Sequence[datetime]) -> list[datetime]:
    """From the latest back, each stamp that is at least a week before the last one taken."""
    taken: list[datetime] = []
    for stamp in sorted(stamps, reverse=True):
        if not taken or (taken[-1].date() - stamp.date()).days >= 7:
            taken.append(stamp)
    return taken[::-1]


def folds(rows: Rows, count: int, seed: int) -> np.ndarray:
    """All of a customer's rows are in one fold. Those who cancel are dealt out in turn, so every fold has some."""
    units, unit = np.unique(rows.units, return_inverse=True)
    cancels = np.bincount(unit, rows.labels) > 0
    return np.lexsort((hash_parts(units, 2**32, f"fold {seed}"), cancels)).argsort()[unit] % count


def unused_features(rows: Rows) -> list[str]:
    """The calendar, cancellations, and counts that also come as daily rates, since those grow with time observed."""
    rated = {name.partition("_per_day")[0] for name in rows.features if "_per_day" in name} | {"cancellations"}
    return [name for name in rows.features if name in CALENDAR or re.sub(r"_(\d+[dwm]|lifetime)$", "", name) in rated]
