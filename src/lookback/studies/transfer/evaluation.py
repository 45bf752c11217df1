"""Running every method in every experiment, and the figures of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pyspark.errors import PySparkException

from lookback.errors import LookbackError
from lookback.modelling import metrics
from lookback.modelling.calibration import Calibration
from lookback.modelling.fitting import Fitter
from lookback.modelling.ranking import Offer, Ranking
from lookback.progress import counted
from lookback.studies.transfer.methods import Fit, Method
from lookback.studies.transfer.protocols import Experiment, equal_shares
from lookback.studies.transfer.sample import Customers

POOLED = "(pooled)"
Z_95 = 1.959964
ROWS_FOR_DIRECTION = 500
FIGURES = (
    *("roc_auc", "roc_auc_low", "roc_auc_high", "roc_auc_all_rows", "validation_roc_auc", "pr_auc"),
    *("f1", "balanced_accuracy", "precision", "recall", "specificity"),
    *("brier", "log_loss", "ece_10", "lift_at_10", "profit_index_at_10"),
)


@dataclass(frozen=True)
class Outcomes:
    """`results` has a row for each experiment, method and target, and one for several targets' rows together."""

    results: pd.DataFrame
    importances: pd.DataFrame
    candidates: pd.DataFrame

    @property
    def by_dataset(self) -> pd.DataFrame:
        return self.results[self.results["target_dataset"] != POOLED]

    @property
    def failures(self) -> pd.DataFrame:
        return self.results.dropna(subset="error").drop_duplicates(["experiment", "held", "model"])


def run(fitter: Fitter, methods: Mapping[str, Method], experiments: Sequence[Experiment]) -> Outcomes:
    """A fit that fails keeps its rows, with an `error` and no figures."""
    started = [
        (name, experiment, method(fitter, experiment)) for name, method in methods.items() for experiment in experiments
    ]
    results, importances, candidates = [], [], []
    for name, experiment, finish in counted(started, "Fitting and testing"):
        about = {"experiment": experiment.protocol, "held": experiment.name, "model": name}
        try:
            fit = finish()
        except (PySparkException, LookbackError) as error:
            fitter.require_engine()
            cause = str(error).strip().partition("\n")[0][:300]
            results += [about | _target([target]) | {"error": cause} for target in experiment.targets]
            continue
        results += [about | row for row in _judged(experiment, fit)]
        importances += [about | row for row in _importances(experiment, fit)]
        candidates += [
            about | {"candidate": candidate, "roc_auc": auc, "chosen": candidate == fit.choice}
            for candidate, auc in fit.candidates.items()
        ]
    about_columns = ["experiment", "held", "model"]
    table = pd.DataFrame(results)
    columns = [*table.columns.drop([*FIGURES, "error"], errors="ignore"), *FIGURES, "error"]
    return Outcomes(
        table.reindex(columns=columns),
        pd.DataFrame(importances, columns=[*about_columns, "feature", "importance", "direction"]),
        pd.DataFrame(candidates, columns=[*about_columns, "candidate", "roc_auc", "chosen"]),
    )


def calibrated(fit: Fit, sources: Sequence[Customers], balanced: bool = True) -> tuple[Calibration, float]:
    """From the sources' validation rows: the calibration, and the mean of their AUCs."""
    held = [customers.among("validation") for customers in sources]
    scores = [fit.scores(customers)[at] for customers, at in zip(sources, held, strict=True)]
    labels = [customers.rows.labels[at] for customers, at in zip(sources, held, strict=True)]
    weights = equal_shares(np.repeat(np.arange(len(sources)), [*map(len, labels)])) if balanced else None
    auc = np.mean([Ranking.of(*pair).roc_auc() for pair in zip(labels, scores, strict=True)])
    return Calibration.fit(np.concatenate(scores), np.concatenate(labels), weights), float(auc)


def _judged(experiment: Experiment, fit: Fit) -> list[dict[str, Any]]:
    calibration, validation_auc = calibrated(fit, experiment.sources, experiment.balanced)
    scores = {target: fit.scores(target) for target in experiment.targets}
    training, _ = experiment.training
    about = {
        "choice": fit.choice,
        "training_weighting": "dataset_balanced" if experiment.balanced else "row_weighted",
        "n_train": len(training),
        "train_positive_rate": training.labels.mean(),
        "validation_roc_auc": validation_auc,
    }
    rows = []
    groups: list[Sequence[Customers]] = [[target] for target in experiment.targets]
    if len(experiment.targets) > 1:
        groups.append(experiment.targets)
    for group in groups:
        labels = np.concatenate([target.rows.labels for target in group])
        raw = np.concatenate([scores[target] for target in group])
        test = np.concatenate([target.among("test") for target in group])
        whole = {"roc_auc_all_rows": Ranking.of(labels, raw).roc_auc()} if experiment.unseen else {}
        rows.append(_target(group) | about | figures(labels[test], raw[test], calibration) | whole)
    return rows


def _target(group: Sequence[Customers]) -> dict[str, str]:
    domains = {target.dataset.domain for target in group}
    return {
        "target_dataset": group[0].dataset.name if len(group) == 1 else POOLED,
        "target_domain": domains.pop() if len(domains) == 1 else POOLED,
    }


def figures(labels: np.ndarray, scores: np.ndarray, calibration: Calibration) -> dict[str, float]:
    """`scores` weigh the classes equally, so a half divides them. Only the calibrated ones are probabilities."""
    ranking, flagged = Ranking.of(labels, scores), metrics.confusion(labels, scores, 0.5)
    quality, margin = metrics.probability_quality(labels, calibration(scores)), Z_95 * ranking.roc_auc_error()
    return {
        "n_test": len(labels),
        "test_positive_rate": quality.positive_rate,
        "roc_auc": ranking.roc_auc(),
        "roc_auc_low": max(ranking.roc_auc() - margin, 0),
        "roc_auc_high": min(ranking.roc_auc() + margin, 1),
        "pr_auc": ranking.pr_auc(),
        **{name: getattr(flagged, name) for name in ("f1", "balanced_accuracy", "precision", "recall", "specificity")},
        "brier": quality.brier,
        "log_loss": quality.log_loss,
        "ece_10": quality.ece,
        "lift_at_10": ranking.lift_at_10(),
        "profit_index_at_10": float(ranking.profit(np.array(0.1), Offer(cost=10))),
    }


def _importances(experiment: Experiment, fit: Fit) -> list[dict[str, Any]]:
    """The importance of each feature that varies in training. Gender's three columns count as one."""
    rows, _ = experiment.training
    if not fit.model.importances.any():
        return []
    some = rows.about(ROWS_FOR_DIRECTION).matrix
    found, gender = [], []
    for column, (name, share) in enumerate(zip(rows.features, fit.model.importances, strict=True)):
        values = rows.matrix[np.isfinite(rows.matrix[:, column]), column]
        if not len(values) or not np.ptp(values):
            continue
        if name.startswith("gender_"):
            gender.append(share)
            continue
        direction = None
        if not experiment.unseen:  # whether the mean score rises as this feature alone goes from low to high
            low, high = (
                np.where(np.arange(some.shape[1]) == column, end, some) for end in np.quantile(values, [0.05, 0.95])
            )
            direction = np.sign(fit.model(high).mean() - fit.model(low).mean())
        found.append({"feature": name, "importance": share, "direction": direction})
    return found + ([{"feature": "gender", "importance": sum(gender)}] if gender else [])
