"""A task's features: which columns of its views it takes, and how their values become a model's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sqlglot import exp

from lookback.modelling.conditions import Eligibility
from lookback.modelling.encoding import STAMP, DateAs, Encoding
from lookback.modelling.rows import Rows
from lookback.tasks import columns
from lookback.tasks.labels import AMOUNT, GROUP, OUTCOME
from lookback.tasks.task import Task
from lookback.tasks.views import CALENDAR
from lookback.tasks.where import Where, find_feature
from lookback.warehouse.totals.aggregates import parsed

IS_YES, IS_KNOWN = "is_yes", "is_known"  # the features that the macro `static_task` serves
ON_REQUEST, IN_THE_LABEL = "left out on request", "part of the label"


@dataclass(frozen=True)
class Features:
    task: Task
    kinds: Mapping[str, str | None]  # the SQL type of every column that is retrieved
    where: Where | None
    predicted: tuple[str, ...]  # on a static source, those that the label is made of
    left_out: Mapping[str, str]
    has_happened: str | None = None  # the feature that says so. It is the label, and only keeps rows off the list

    @classmethod
    def of(cls, task: Task) -> "Features":
        question, kinds = task.question, dict(task.view.table.features)
        for view in task.views[1:]:
            repeated = CALENDAR if view.table.on_grid else ()
            kinds |= {f"{view.name}:{name}": kind for name, kind in view.table.features.items() if name not in repeated}
        left_out = {find_feature(name, kinds, "--without"): ON_REQUEST for name in question.without}
        predicted: tuple[str, ...] = ()
        if task.horizon is None and question.sql:
            named = {column.name.lower() for column in parsed(question.sql, "--predict").find_all(exp.Column)}
            predicted = tuple(name for name in kinds if name.lower() in named)
            left_out |= dict.fromkeys(predicted, IN_THE_LABEL)
        where = Where.parse(question.where) if question.where else None
        if where:
            where.features(kinds)  # it refuses a name that is no feature
        return cls(task, kinds, where, predicted, left_out)

    def with_past_outcomes(self, labels: pd.Series, *, some_lack_one: bool) -> "Features":
        """For a static source. A yes has happened, and so has a number, if some of the entities still lack theirs."""
        is_yes_or_no = labels.isin((0, 1)).all()
        if "feature_view" not in self.task.labels.node["config"]["meta"] or not (is_yes_or_no or some_lack_one):
            return self
        feature = f"{self.task.name}:{IS_YES if is_yes_or_no else IS_KNOWN}"
        return replace(self, kinds={**self.kinds, feature: "boolean"}, has_happened=feature)

    def is_asked_about(self, frame: pd.DataFrame) -> np.ndarray:
        encoding = self._encoding(self._in_where, frame)
        rule = self.asked_about(encoding)
        return rule(encoding.of_frame(frame), encoding.features) if rule else np.ones(len(frame), dtype=bool)

    def asked_about(self, encoding: Encoding) -> Eligibility | None:
        """The rule of the task's `where`, if it has one."""
        if self.where is None:
            return None
        reason = self.task.not_asked or f"Not asked about: the task is for those with {self.where.sql}."
        return Eligibility(self.where.condition(encoding), reason)

    def judged_by(self, frame: pd.DataFrame, among: np.ndarray) -> "Features":
        """Without the ids and free text, as some of the rows show them. Counts of events are never ids."""
        static = {"" if view is self.task.view else view.name for view in self.task.views if not view.table.on_grid}
        doubted = {
            name: kind
            for name, kind in self.kinds.items()
            if name not in self.left_out and (kind not in columns.NUMBERS or name.rpartition(":")[0] in static)
        }
        key = self.task.view.entity
        one_each = frame.loc[among, [key, *doubted]].drop_duplicates(key, keep="last")
        return replace(self, left_out={**self.left_out, **columns.unusable(one_each, doubted)})

    def encoding(self, frame: pd.DataFrame) -> Encoding:
        """Of the features to learn from, and of those that only say who is asked about."""
        names = [name for name in self.kinds if name not in self.left_out or name in self._in_where]
        if all(":" in name for name in names):  # the lookup in its own view tells whether an entity is known
            names.insert(0, next(iter(self.kinds)))
        return self._encoding(names, frame)

    def rows(self, frame: pd.DataFrame, encoding: Encoding) -> Rows:
        return Rows(
            entities=frame[self.task.view.entity].to_numpy(),
            stamps=pd.DatetimeIndex(frame[STAMP]),
            features=tuple(encoding.features),
            matrix=encoding.of_frame(frame),
            labels=frame[OUTCOME].to_numpy(dtype=np.int64 if self._is_yes_or_no(frame) else np.float64),
            amounts=frame[AMOUNT].to_numpy() if AMOUNT in frame else None,
            groups=frame[GROUP].to_numpy() if GROUP in frame else None,
            categories=frozenset(encoding.codes),
            unused=frozenset([*self.left_out, *filter(None, [self.has_happened])]),
        )

    def eligibility(self, encoding: Encoding) -> tuple[Eligibility, ...]:
        """Whom the saved model scores."""
        rules = [rule] if (rule := self.asked_about(encoding)) else []
        if self.has_happened:
            is_open = ["not", ["coalesce", ["feature", self.has_happened], ["value", 0]]]
            rules.append(Eligibility(is_open, "The outcome has already happened."))
        return tuple(rules)

    @property
    def _in_where(self) -> list[str]:
        return self.where.features(self.kinds) if self.where else []

    def _is_yes_or_no(self, frame: pd.DataFrame) -> bool:
        """Labels of 0 and 1 are one, unless they are a sum or count that happens never to be more."""
        return not self.task.adds_up and bool(frame[OUTCOME].isin((0, 1)).all())

    def _encoding(self, names: list[str], frame: pd.DataFrame) -> Encoding:
        texts = self.where.texts() if self.where else set()
        codes = {}
        for name in (name for name in names if self.kinds[name] == "string"):
            seen = () if name in self.left_out else frame[name].dropna().unique()
            values = sorted({*seen, *(texts if name in self._in_where else ())})
            codes[name] = {value: code for code, value in enumerate(values)}
        dates = {name: self._date_as(name) for name in names if self.kinds[name] == "timestamp"}
        return Encoding(tuple(names), codes, dates)

    def _date_as(self, feature: str) -> str:
        if self.task.horizon is None:
            return DateAs.DAY.value
        is_static = any(view.table.is_static and feature.startswith(f"{view.name}:") for view in self.task.views)
        return (DateAs.PAST_AGE if is_static else DateAs.AGE).value
