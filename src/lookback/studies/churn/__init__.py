"""Who will cancel within the horizon, and whom it pays to contact."""

from lookback.studies.churn.evaluation import evaluate
from lookback.studies.churn.outputs import publish, summary
from lookback.studies.churn.sample import Source, folds, retrieve, unused_features

__all__ = ["Source", "evaluate", "folds", "publish", "retrieve", "summary", "unused_features"]
