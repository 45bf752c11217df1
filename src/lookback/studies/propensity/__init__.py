"""Who will buy within the horizon, and how much they will spend."""

from lookback.studies.dated import CALENDAR
from lookback.studies.propensity.evaluation import Results, evaluate
from lookback.studies.propensity.outputs import publish, summary
from lookback.studies.propensity.sample import reference_dates, retrieve, spenders, timing_features
from lookback.studies.propensity.wording import Outcome

__all__ = [
    "CALENDAR",
    "Outcome",
    "Results",
    "evaluate",
    "publish",
    "reference_dates",
    "retrieve",
    "spenders",
    "summary",
    "timing_features",
]
