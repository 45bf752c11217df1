"""The study's rows: eligible entities at the reference dates, with their features and labels."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd
from pyspark.sql import functions as f

from lookback.errors import LookbackError
from lookback.history import History
from lookback.modelling.rows import STAMP, Rows
from lookback.modelling.saved import Eligibility
from lookback.modelling.splits import Horizon, TimeSplit, month_ends
from lookback.reports.holes import holes
from lookback.sql import SPARK
from lookback.store.repo import open_store

RECENCY = "recency_days"
ELIGIBILITY = Eligibility(RECENCY, 364, "No purchase in the last 52 weeks.")
CALENDAR = ("year", "month", "weekofyear")
TIMING = (RECENCY, "tenure_days", "active_days", "mean_gap_days", "last_gap_days", "overdue")
MOST_ROWS = 200_000
HASH_BUCKETS = 1_000_000


@dataclass(frozen=True)
class Sample:
    history: History
    horizon: Horizon
    split: TimeSplit
    rows: Rows
    entity_share: float  # under 1 where there were too many rows to use them all
    events_per_day: pd.Series

    @property
    def train(self) -> Rows:
        return self.rows.at(self.split.train)

    @property
    def validation(self) -> Rows:
        return self.rows.at(self.split.validation)

    @property
    def before_test(self) -> Rows:
        return self.rows.at(self.split.before_test)

    @property
    def test(self) -> Rows:
        return self.rows.at(self.split.test)

    @property
    def parts(self) -> dict[str, Rows]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @property
    def spenders(self) -> Rows | None:
        """The rows before the test that bought and spent something. None if the source has no amounts."""
        rows = self.before_test
        if rows.amounts is None or not (spent := (rows.labels == 1) & (rows.amounts > 0)).any():
            return None
        return rows.where(spent)


def timing_features(rows: Rows) -> list[str]:
    """The features about when purchases were made, as against how much was bought in each window."""
    return [name for name in rows.features if name.startswith(TIMING)]


def reference_dates(stamps: list[datetime], horizon: Horizon, events_per_day: pd.Series) -> list[datetime]:
    """Month ends, but for those whose horizon lies mostly in a hole: their labels describe the hole."""
    empty = {day.date() for first, last in holes(events_per_day) for day in pd.date_range(first, last)}

    def observed(stamp: datetime) -> bool:
        end = horizon.end(stamp)
        return timedelta(days=sum(stamp.date() <= day < end.date() for day in empty)) <= (end - stamp) / 2

    return [stamp for stamp in month_ends(stamps) if observed(stamp)]


def retrieve(
    history: History, split: TimeSplit, horizon: Horizon, events_per_day: pd.Series, most_rows: int = MOST_ROWS
) -> Sample:
    """Beyond about `most_rows`, whole entities are kept or left out by a hash of their key."""
    entity, features = history.entity, history.features
    if RECENCY not in features:
        raise LookbackError(
            f"{history.view} has no {RECENCY}, which says who is eligible. Put it back, then run `lookback build`."
        )
    labelled = history.labels(horizon.periods).where(f.col(STAMP).isin(*split.stamps) & f.col("bought").isNotNull())
    share = min(1.0, most_rows / max(labelled.count(), 1))
    kept = labelled.where(f.pmod(f.xxhash64(SPARK.name(entity)), f.lit(HASH_BUCKETS)) < share * HASH_BUCKETS)
    # No feature has a space in its name, so none can be taken for a label.
    labels = kept.toArrow().to_pandas().rename(columns={"bought": "label bought", "spent": "label spent"})

    references = [f"{history.view}:{name}" for name in features]
    found = open_store(history.workspace).get_historical_features(labels[[entity, STAMP]], references).to_df()
    frame = found.merge(labels, on=[entity, STAMP], validate="one_to_one")
    rows = Rows.of(frame, entity, features, "label bought", "label spent" if "label spent" in frame else None)
    eligible = rows.where(ELIGIBILITY(rows.column(RECENCY)))
    sample = Sample(history, horizon, split, eligible, share, events_per_day)
    require_both_outcomes(sample)
    return sample


def require_both_outcomes(sample: Sample) -> None:
    split, horizon = sample.split, sample.horizon
    for part, stamps in {"training": split.train, "validation": split.validation, "test": split.test}.items():
        rows = sample.rows.at(stamps)
        if rows.rankable_dates():
            continue
        if not len(rows):
            cause, cure = "nobody had bought in the 52 weeks before", "Check the input for holes and stray dates"
        elif rows.labels.all():
            cause, cure = f"every customer bought within {horizon}", "Choose a shorter --horizon"
        elif not rows.labels.any():
            cause, cure = f"no customer bought within {horizon}", "Choose a longer --horizon, or look for missing data"
        else:
            cause, cure = f"either every customer or none bought within {horizon}", "Load more customers"
        span = f"{stamps[0]:%Y-%m-%d}" + (f" to {stamps[-1]:%Y-%m-%d}" if len(stamps) > 1 else "")
        raise LookbackError(f"At the {part} dates ({span}), {cause}. A model needs buyers and non-buyers. {cure}.")
