"""Who will buy within the horizon, and how much they will spend."""

from lookback.studies.propensity.evaluation import Results, evaluate
from lookback.studies.propensity.outputs import publish, summary
from lookback.studies.propensity.sample import CALENDAR, Sample, reference_dates, retrieve, timing_features

__all__ = [
    "CALENDAR",
    "Results",
    "Sample",
    "evaluate",
    "publish",
    "reference_dates",
    "retrieve",
    "summary",
    "timing_features",
]
