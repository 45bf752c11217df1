"""A task's rows, in the parts that a protocol needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lookback.errors import LookbackError
from lookback.modelling.conditions import Eligibility
from lookback.modelling.encoding import STAMP, Encoding
from lookback.modelling.metrics import is_amount
from lookback.modelling.rows import Rows
from lookback.modelling.selection import Fold
from lookback.modelling.splits import TimeSplit, dealt_folds
from lookback.modelling.spread import Spread
from lookback.tasks.views import CALENDAR
from lookback.tasks.where import find_feature

if TYPE_CHECKING:
    from lookback.tasks.task import Task

FOLDS = 4
FEWEST_OF_AN_OUTCOME = 10  # for folds
MOST_ROWS_FOR_FOLDS = 20_000  # of a table. With more, one validation set is enough to choose by
PART_NAMES = {"train": "training", "validation": "validation", "test": "test"}


@dataclass(frozen=True)
class Dataset:
    """A task's rows, as `Task.dataset` returns them.

    Each part is a pandas frame with the entity's key, `event_timestamp` if the task has dates, the features and
    `label`. A category has the type `category`. A date is a number of days, as the models see it.

    Examples:
        >>> import lookback
        >>> rows = lookback.Task.open("big_spender").dataset().train
        >>> [rows.columns[0], rows.columns[1], rows.columns[-1]]
        ['household_id', 'event_timestamp', 'label']
    """

    task: "Task"
    rows: Rows
    # A mask for each of train, validation and test; for before_test, which is all that is known when the test begins;
    # and for known, which the model in use learns from.
    parts: Mapping[str, np.ndarray]
    split: TimeSplit | None  # None for a task without dates
    encoding: Encoding
    flags: tuple[str, ...]  # the features that are true or false
    eligibility: tuple[Eligibility, ...]
    left_out: Mapping[str, str]  # the columns that are no features, each with the reason
    entity_share: float  # under 1 where there were too many rows to learn from them all
    whole: Mapping[str, Spread] = field(default_factory=dict)  # of a distributed task: each part, on the engine

    @property
    def train(self) -> pd.DataFrame:
        """The rows to learn from."""
        return self._frame(self.train_rows)

    @property
    def validation(self) -> pd.DataFrame:
        """The rows to choose a model by. It is empty where the history is too short for it."""
        return self._frame(self.part("validation"))

    @property
    def test(self) -> pd.DataFrame:
        """The rows to test the chosen model on, once."""
        return self._frame(self.test_rows)

    @cached_property
    def train_rows(self) -> Rows:
        return self.part("train")

    @cached_property
    def test_rows(self) -> Rows:
        return self.part("test")

    @cached_property
    def before_test(self) -> Rows:
        return self.part("before_test")

    @cached_property
    def known(self) -> Rows:
        return self.part("known")

    def part(self, name: str) -> Rows:
        """Rows that lie together are not copied."""
        places = np.flatnonzero(self.parts[name])
        lie_together = len(places) and places[-1] - places[0] + 1 == len(places)
        rows = self.rows.where(slice(places[0], places[-1] + 1) if lie_together else places)
        return replace(rows, whole=self.whole.get(name))

    def folds(self, seed: int) -> list[Fold]:
        """What to choose a model by: the validation rows, or cross-validation where there are none or few."""
        rows = self.before_test
        if self.parts["validation"].any() and (self.split or len(rows) > MOST_ROWS_FOR_FOLDS):
            return [Fold(self.train_rows, self.part("validation"))]
        if not rows.is_regression:
            yes, no = (len(set(rows.units[rows.labels == label])) for label in (1, 0))
            if min(yes, no) < FEWEST_OF_AN_OUTCOME:
                words = self.task.words
                raise LookbackError(
                    f"In the rows to learn from, {yes} {words.many} {words.happened} and {no} did not. "
                    f"It takes at least {FEWEST_OF_AN_OUTCOME} of each. Load more {words.many}."
                )
        return Fold.cross_validation(rows, dealt_folds(rows.units, rows.labels, FOLDS, seed))

    @cached_property
    def is_amount(self) -> bool:
        """Whether the labels are like sales or counts, which add up to a total."""
        return self.rows.is_regression and is_amount(self.before_test.labels)

    @property
    def calendar(self) -> list[str]:
        """The features that say which date it is."""
        return [name for name in self.rows.used if name in CALENDAR] if self.task.view.table.on_grid else []

    @property
    def static_columns(self) -> list[str]:
        """The features from tables without dates, less those that the user has confirmed."""
        task, used = self.task, self.rows.used
        confirmed = {
            find_feature(name, [*self.rows.features, *self.left_out], "--confirm") for name in task.question.confirmed
        }
        static = {"" if view is task.view else view.name for view in task.views if view.table.is_static}
        return [name for name in used if name.rpartition(":")[0] in static and name not in confirmed]

    def require_outcomes(self) -> None:
        """Refuse a part whose labels are all the same, as nothing can be learned from it or tested on it."""
        for part, title in PART_NAMES.items():
            rows = self.part(part)
            dates = getattr(self.split, part, ())
            is_unused = self.split is not None and not dates
            if is_unused or _has_different_outcomes(rows):
                continue
            span = " to ".join(dict.fromkeys(f"{date:%Y-%m-%d}" for date in (*dates[:1], *dates[-1:])))
            place = f"At the {title} dates ({span})" if dates else f"Among the {len(rows):,} {title} rows"
            cause, cure = self._cause_and_cure(rows)
            raise LookbackError(f"{place}, {cause}. A model needs different outcomes to learn from. {cure}.")

    def _cause_and_cure(self, rows: Rows) -> tuple[str, str]:
        words, horizon = self.task.words, self.task.horizon
        happened = f"{words.happened} within {horizon}" if horizon else words.happened
        if not len(rows):
            cure = "Check `where`, and the input for holes and stray dates"
            return f"no {words.one} with a label is asked about", cure
        if rows.is_regression:
            return f"every label is {rows.labels[0]:g}", "Check what is predicted"
        if rows.labels.all():
            return f"every {words.one} {happened}", "Check what is predicted, and the horizon"
        if not rows.labels.any():
            return f"no {words.one} {happened}", "Check what is predicted, and look for missing data"
        return f"either every {words.one} or none {happened}", f"Load more {words.many}"

    def _frame(self, rows: Rows) -> pd.DataFrame:
        columns = {self.task.view.entity: rows.entities} | ({STAMP: rows.stamps} if self.split else {})
        for name in rows.used:
            values = pd.Series(rows.column(name))
            if name in rows.categories:
                categories = {code: value for value, code in self.encoding.codes[name].items()}
                values = values.map(categories).astype("category")
            own_name = name.replace(":", "__")  # LightGBM refuses a name with a colon
            columns[f"{own_name}_" if own_name == "label" else own_name] = values
        return pd.DataFrame(columns | {"label": rows.labels})


def _has_different_outcomes(rows: Rows) -> bool:
    if rows.is_regression and len(rows):
        return bool(rows.labels.std() > 0)
    return bool(rows.rankable_lists())
