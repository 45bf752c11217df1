"""Does a churn model that was trained elsewhere work on this business?"""

from lookback.studies.transfer.evaluation import run
from lookback.studies.transfer.methods import Method, Single, prior
from lookback.studies.transfer.outputs import publish
from lookback.studies.transfer.portable import Portable
from lookback.studies.transfer.protocols import leave_one_dataset_out, leave_one_domain_out, pooled, within_dataset
from lookback.studies.transfer.sample import retrieve

__all__ = [
    "Method",
    "Portable",
    "Single",
    "leave_one_dataset_out",
    "leave_one_domain_out",
    "pooled",
    "prior",
    "publish",
    "retrieve",
    "run",
    "within_dataset",
]
