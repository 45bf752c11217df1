"""What the studies of entities at reference dates share: their rows, and their figures as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from pyspark.sql import DataFrame
from pyspark.sql import functions as f

from lookback.history import AMOUNT, GROUP, OUTCOME, History
from lookback.modelling import suspects
from lookback.modelling.metrics import RankingQuality, feature_summary, reliability
from lookback.modelling.rows import STAMP, Rows
from lookback.modelling.splits import Horizon, TimeSplit
from lookback.reports import figures
from lookback.reports.holes import holes
from lookback.scoring.meaning import built_digests
from lookback.sql import SPARK
from lookback.store import instants
from lookback.store.repo import open_store, retrieve_features

MODEL = "model"
RECENCY = "recency_days"
CALENDAR = ("year", "month", "weekofyear")
HASH_BUCKETS = 1_000_000


@dataclass(frozen=True)
class Sample:
    history: History
    horizon: Horizon
    split: TimeSplit
    rows: Rows
    entity_share: float  # under 1 where there were too many rows to use them all
    events_per_day: pd.Series
    outcome: str  # what a label of 1 means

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
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        return {name: rows for name, rows in parts.items() if len(rows)}

    @property
    def holes(self) -> list[tuple[datetime, datetime]]:
        return holes(self.events_per_day)

    @cached_property
    def suspects(self) -> dict[str, float]:
        return suspects.suspects(self.train)


def observed(stamps: Iterable[datetime], horizon: Horizon, events_per_day: pd.Series) -> list[datetime]:
    """Without the stamps whose horizon lies mostly in a hole: their labels describe the hole."""
    empty = {day.date() for first, last in holes(events_per_day) for day in pd.date_range(first, last)}

    def is_observed(stamp: datetime) -> bool:
        end = horizon.end(stamp)
        return timedelta(days=sum(stamp.date() <= day < end.date() for day in empty)) <= (end - stamp) / 2

    return list(filter(is_observed, stamps))


def labelled_rows(
    histories: Sequence[History], labels: DataFrame, stamps: Sequence[datetime], most_rows: int
) -> tuple[Rows, float]:
    """The rows at these stamps, and the share of entities that they cover.

    Beyond about `most_rows`, whole entities are kept or left out by a hash of their key.
    """
    own = histories[0]
    instants.require_reach(own.workspace, open_store(own.workspace), [other.view for other in histories[1:]], stamps)
    labelled = labels.where(f.col(STAMP).isin(*stamps) & f.col(OUTCOME).isNotNull())
    share = min(1.0, most_rows / max(labelled.count(), 1))
    kept = labelled.where(f.pmod(f.xxhash64(SPARK.name(own.entity)), f.lit(HASH_BUCKETS)) < share * HASH_BUCKETS)
    known = kept.toArrow().to_pandas()
    features = own.features + [
        f"{other.view}:{name}" for other in histories[1:] for name in other.features if name not in CALENDAR
    ]
    code = built_digests(own.workspace)
    found = retrieve_features(own.workspace, known[[own.entity, STAMP]], own.view, features)
    frame = found.merge(known, on=[own.entity, STAMP], validate="one_to_one")
    amount, group = (name if name in frame else None for name in (AMOUNT, GROUP))
    return replace(Rows.of(frame, own.entity, features, OUTCOME, amount, group), code=code), share


def ranking_record(quality: RankingQuality) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name in ("roc_auc", "pr_auc", "lift_at_10"):
        estimate = getattr(quality, name)
        record |= {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
    by_date = {f"{date:%Y-%m-%d}": estimate.value for date, estimate in quality.roc_auc_by_date.items()}
    return record | {"roc_auc_by_date": by_date, "roc_auc_pooled": quality.roc_auc_pooled}


def baseline_records(rankings: Mapping[str, RankingQuality]) -> dict[str, Any]:
    return {
        name: ranking_record(quality)
        | {
            "roc_auc_behind_model": quality.roc_auc_behind.value,
            "roc_auc_behind_model_interval": [quality.roc_auc_behind.low, quality.roc_auc_behind.high],
        }
        for name, quality in rankings.items()
        if name != MODEL
    }


def data_range(sample: Sample) -> dict[str, Any]:
    zone = sample.history.timezone
    parts = {
        name: {
            "dates": [f"{date.astimezone(zone):%Y-%m-%d}" for date in rows.dates()],
            "outcomes_before": f"{sample.horizon.end(rows.stamps.max().astimezone(zone)):%Y-%m-%d}",
            "rows": len(rows),
            "entities": len(set(rows.entities)),
            "positive_rate": float(rows.labels.mean()),
        }
        for name, rows in (sample.parts | {"final_fit": sample.before_test}).items()
    }
    return parts | {"entity_share": sample.entity_share, "suspect_features": sample.suspects}


def shared_tables(
    sample: Sample, rankings: Mapping[str, RankingQuality], scores: Mapping[str, Any], importances: Any, outcome: str
) -> dict[str, pd.DataFrame]:
    """`scores` are those of the test rows, and `outcome` is what to call their label."""
    test = sample.test
    auc_by_date = [
        {"scorer": name, "date": date.date(), "roc_auc": auc.value, "low": auc.low, "high": auc.high}
        for name, quality in rankings.items()
        for date, auc in quality.roc_auc_by_date.items()
    ]
    predictions = {sample.history.entity: test.entities, "as_of": test.stamps, outcome: test.labels}
    predictions |= {"probability" if name == MODEL else name: each for name, each in scores.items()}
    weights = pd.DataFrame({"feature": test.features, "importance": importances})
    return {
        "auc_by_date": pd.DataFrame(auc_by_date),
        "calibration": reliability(test.labels, scores[MODEL]),
        "importances": weights.sort_values("importance", ascending=False, kind="stable"),
        "feature_summary": feature_summary(sample.rows),
        "test_predictions": pd.DataFrame(predictions),
    }


def shared_figures(
    sample: Sample,
    scorers: Mapping[str, RankingQuality],
    tables: Mapping[str, pd.DataFrame],
    positives: str,
    negatives: str,
) -> dict[str, Figure]:
    split = sample.split
    parts = {"Training": split.train, "Validation": split.validation, "Test": split.test}
    dated = {name: stamps for name, stamps in parts.items() if stamps}
    return {
        "timeline": figures.timeline(dated, sample.horizon, sample.events_per_day, sample.holes),
        "gains": figures.gains(scorers, positives),
        "calibration": figures.calibration(tables["calibration"]),
        "roc": figures.roc(scorers, positives, negatives),
        "precision_recall": figures.precision_recall(scorers, positives),
        "importances": figures.importances(tables["importances"].set_index("feature")["importance"]),
    }


def summary_lines(sample: Sample, scorers: Mapping[str, RankingQuality]) -> list[str]:
    dates = len(next(iter(scorers.values())).roc_auc_by_date)
    lines = [f"Test AUC over {dates} date{'s' if dates > 1 else ''}, with its 95% interval:"]
    for title, quality in scorers.items():
        auc = quality.roc_auc
        lines.append(f"  {title:<22} {auc.value:.3f}  ({auc.low:.3f} to {auc.high:.3f})")
    lines += suspects.warnings(sample.suspects)
    return lines + [
        f"The input has no events from {first:%Y-%m-%d} to {last:%Y-%m-%d}." for first, last in sample.holes
    ]
