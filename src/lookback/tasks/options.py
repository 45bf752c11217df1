"""The options that the training scripts share."""

from datetime import datetime
from typing import Annotated

from typer import Option

from lookback.modelling.candidates import Name

Learners = Annotated[
    list[Name] | None, Option("--learner", help="A learner to try in place of the usual ones. Can be repeated.")
]
TestFrom = Annotated[datetime | None, Option(formats=["%Y-%m-%d"], metavar="DATE", help="The test's first day.")]
Cost = Annotated[float, Option(min=0, help="The cost of contacting one entity.")]
SuccessRate = Annotated[float, Option(min=0.001, max=1, help="The share of the value that a contact wins.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The seed of the folds, the trees and the intervals.")]
Without = Annotated[list[str] | None, Option(metavar="FEATURE", help="A feature to leave out. Can be repeated.")]
Confirm = Annotated[
    list[str] | None, Option(metavar="COL", help="A static column that is known before the outcome. Can be repeated.")
]
