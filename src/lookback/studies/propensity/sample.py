"""The study's rows: eligible entities at the reference dates, with their features and labels."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import pandas as pd

from lookback.errors import LookbackError
from lookback.history import History
from lookback.modelling.rows import Rows
from lookback.modelling.saved import Eligibility
from lookback.modelling.splits import Horizon, TimeSplit, month_ends
from lookback.studies.dated import RECENCY, Sample, labelled_rows, observed
from lookback.studies.propensity.wording import Outcome

ELIGIBILITY = Eligibility(RECENCY, 364, "No purchase in the last 52 weeks.")
TIMING = (RECENCY, "tenure_days", "active_days", "mean_gap_days", "last_gap_days", "overdue")
MOST_ROWS = 200_000


def spenders(sample: Sample) -> Rows | None:
    """The rows before the test that bought and spent something. None if the source has no amounts."""
    rows = sample.before_test
    if rows.amounts is None or not (spent := (rows.labels == 1) & (rows.amounts > 0)).any():
        return None
    return rows.where(spent)


def timing_features(rows: Rows) -> list[str]:
    """The features about when purchases were made, as against how much was bought in each window."""
    return [name for name in rows.features if name.startswith(TIMING)]


def reference_dates(stamps: list[datetime], horizon: Horizon, events_per_day: pd.Series) -> list[datetime]:
    return observed(month_ends(stamps), horizon, events_per_day)


def retrieve(
    history: History,
    split: TimeSplit,
    horizon: Horizon,
    events_per_day: pd.Series,
    most_rows: int = MOST_ROWS,
    others: Sequence[History] = (),
    outcome: Outcome = Outcome.PURCHASE,
) -> Sample:
    """`others` are more views of the same entity. They add features, and say nothing of who is eligible."""
    history.require(RECENCY, "says who is eligible")
    for other in others:
        if other.entity != history.entity or other.name == history.name:
            raise LookbackError(
                f"--with takes another source with the key {history.entity}, and {other.name} has {other.entity}. "
                "If they are the same customers, give the column one name in both sources' dbt models."
            )
    labels = history.labels("labels", "purchase_flag", horizon.periods)
    rows, share = labelled_rows([history, *others], labels, split.stamps, most_rows)
    rows = rows.where(ELIGIBILITY(rows.column(RECENCY)))
    sample = Sample(history, horizon, split, rows, share, events_per_day, outcome)
    require_both_outcomes(sample)
    return (
        replace(sample, rows=replace(rows, labels=1 - rows.labels, amounts=None))
        if outcome is Outcome.LAPSE
        else sample
    )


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
