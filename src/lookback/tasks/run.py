"""All that a training run has found, and its figures as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from lookback.modelling import metrics, suspects
from lookback.modelling.evaluation import MODEL, Evaluation
from lookback.modelling.ranking import Offer
from lookback.modelling.rows import Rows
from lookback.modelling.selection import Candidate, Choice, Fitted
from lookback.tasks.advice import Contact
from lookback.tasks.baselines import Baseline
from lookback.tasks.dataset import Dataset
from lookback.tasks.gains import Gain
from lookback.tasks.headers import static_headers

ROWS_FOR_A_TRAINING_FIGURE = 4000
SETTINGS = {"numTrees": "trees", "n_estimators": "trees", "maxDepth": "depth", "num_leaves": "leaves", "C": "C"}


@dataclass(frozen=True)
class Run:
    dataset: Dataset
    choice: Choice
    tested: Fitted  # on the rows before the test
    baselines: Mapping[str, Baseline]
    offer: Offer
    seed: int
    gains: Sequence[Gain] = ()
    backtest: pd.DataFrame | None = None
    sales: Evaluation | None = None  # of expected sales, beside a probability of buying
    sales_titles: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def evaluation(self) -> Evaluation:
        test = self.dataset.test_rows
        scores = {MODEL: self.tested(test.matrix)} | {name: rule.scores for name, rule in self.baselines.items()}
        if test.is_regression:
            return Evaluation(test, scores, self.seed, interval=self.tested.interval)
        return Evaluation(test, scores, self.seed, threshold=self.choice.threshold)

    @property
    def titles(self) -> dict[str, str]:
        return {MODEL: "Model"} | {name: rule.title for name, rule in self.baselines.items()}

    @cached_property
    def headers(self) -> dict[str, str]:
        return static_headers(self.dataset.task)

    @cached_property
    def contact(self) -> Contact:
        return Contact.of(self.evaluation, self.offer)

    @cached_property
    def suspects(self) -> dict[str, float]:
        train = self.dataset.train_rows
        return {} if train.is_regression else suspects.suspects(train)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """As metrics.json has them."""
        task, evaluation = self.dataset.task, self.evaluation
        record = {"model": self.choice.best.name, "question": task.definition, **evaluation.record()}
        if not evaluation.rows.is_regression:
            record["test"]["classes"] = self.classes.to_dict("index")
        record |= {
            "candidates": [self._candidate(candidate) for candidate in self.choice.candidates],
            "contact": asdict(self.offer) | asdict(self.contact),
            "sources": {gain.source: asdict(gain.figure) for gain in self.gains},
            "caveat": task.caveat,
            "data": self._data(),
        }
        if self.backtest is not None:
            record["backtest"] = self.backtest.astype({"date": str}).to_dict("records")
        return record

    @property
    def classes(self) -> pd.DataFrame:
        return metrics.class_table(self.evaluation.confusion, *self.dataset.task.words.classes)

    def _candidate(self, candidate: Candidate) -> dict[str, Any]:
        """Its validation figures are means over the folds, and its training figure is of the first."""
        folds, train = self.choice.folds, self.choice.folds[0].train.about(ROWS_FOR_A_TRAINING_FIGURE)
        held = [(fold.validation, scores) for fold, scores in zip(folds, candidate.scores, strict=True)]
        if train.is_regression:
            errors = [metrics.amount_quality(rows.labels, scores) for rows, scores in held]
            figures = {}
            by_fold = {
                "mae": [error.mae for error in errors],
                "rmse": [error.rmse for error in errors],
                "loss": [metrics.loss(rows.labels, scores) for rows, scores in held],
            }
        else:
            figures = {"train_roc_auc": metrics.mean_auc(train, candidate.models[0](train.matrix))}
            by_fold = {
                "roc_auc": [metrics.mean_auc(rows, scores) for rows, scores in held],
                "log_loss": [metrics.loss(rows.labels, scores) for rows, scores in held],
            }
        figures |= {f"validation_{name}": float(pd.Series(values).mean()) for name, values in by_fold.items()}
        parameters = candidate.learners[0].parameters if len(candidate.learners) == 1 else {}
        settings = [f"{word}: {parameters[name]}" for name, word in SETTINGS.items() if name in parameters]
        if candidate.weights:
            settings = ["weights: " + ", ".join(f"{weight:.0%}" for weight in candidate.weights)]
        return {
            "model": candidate.name,
            "calendar": bool(set(self.dataset.calendar) - set(candidate.without)),
            **figures,
            "chosen": candidate is self.choice.best,
            "settings": ", ".join(settings),
        }

    def _data(self) -> dict[str, Any]:
        dataset = self.dataset
        parts = {name: dataset.part(name) for name in ("train", "validation", "test")}
        parts |= {"final_fit": dataset.before_test, "deployed": dataset.known}
        # The figures of these two are of the rows that this process scored.
        parts |= {name: replace(parts[name], whole=None) for name in ("validation", "test")}
        return {name: self._part(rows) for name, rows in parts.items() if len(rows)} | {
            "entity_share": 1.0 if dataset.whole else dataset.entity_share,
            "distributed": bool(dataset.whole),
            "tested_share": dataset.task.labels.share,
            "suspect_features": self.suspects,
            "left_out": dict(dataset.left_out),
        }

    def _part(self, rows: Rows) -> dict[str, Any]:
        task, mean = self.dataset.task, "mean_label" if rows.is_regression else "positive_rate"
        record = {"rows": len(rows), "entities": len(pd.unique(rows.entities)), mean: float(rows.labels.mean())}
        if whole := rows.whole:
            record = {"rows": whole.rows, "entities": whole.entities, mean: whole.mean_label}
        if task.horizon is None:
            return record
        stamps = rows.stamps.unique().sort_values().tz_convert(task.view.timezone)
        dates = list(stamps.strftime("%Y-%m-%d").unique())
        return {"dates": dates, "outcomes_before": f"{task.horizon.end(stamps[-1]):%Y-%m-%d}", **record}
