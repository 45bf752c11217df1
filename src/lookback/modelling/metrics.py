"""The figures by which models are judged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sklearn import metrics

from lookback.modelling.intervals import Estimate, Figures, bootstrap
from lookback.modelling.ranking import Order, Ranking, deciles
from lookback.modelling.rows import Rows

MOST_NEGATIVE_SHARE = 0.05  # of an amount's labels, such as sales net of returns
TWEEDIE_POWER = 1.3


@dataclass(frozen=True)
class RankingQuality:
    """A list is drawn up on one date, so rows are compared within a date, and each figure is the mean over dates."""

    roc_auc: Estimate
    pr_auc: Estimate
    lift_at_10: Estimate
    roc_auc_by_date: dict[datetime, Estimate]
    roc_auc_pooled: float
    roc_auc_behind: Estimate  # the first scorer's AUC less this one's, on the same resamples
    pr_auc_behind: Estimate
    rankings: tuple[Ranking, ...]


@dataclass(frozen=True)
class ProbabilityQuality:
    brier: float
    log_loss: float
    ece: float
    mean_probability: float
    positive_rate: float


@dataclass(frozen=True)
class Confusion:
    threshold: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    precision: float
    recall: float
    f1: float
    accuracy: float
    specificity: float
    balanced_accuracy: float


@dataclass(frozen=True)
class AmountQuality:
    mae: float
    rmse: float
    r2: float
    predicted_total: float
    actual_total: float


def mean_auc(rows: Rows, scores: np.ndarray) -> float:
    return float(np.mean([Ranking.of(rows.labels[at], scores[at]).roc_auc() for at in rows.rankable_lists().values()]))


def average_precision(rows: Rows, scores: np.ndarray) -> float:
    """Of all dates together."""
    return Ranking.of(rows.labels, scores).pr_auc()


def is_amount(labels: np.ndarray) -> bool:
    """Whether numbers are like sales or counts: hardly ever below 0, and so fit for a logarithmic link."""
    return bool((labels < 0).mean() <= MOST_NEGATIVE_SHARE and labels.mean() > 0)


def loss(labels: np.ndarray, scores: np.ndarray) -> float:
    """Log loss for a yes or no, Tweedie deviance for an amount, and the squared error for any other number."""
    if labels.dtype.kind != "f":
        return float(metrics.log_loss(labels, scores.clip(0, 1), labels=[0, 1]))
    if not is_amount(labels):
        return float(metrics.mean_squared_error(labels, scores))
    positive = scores.clip(min=labels.mean() / 1000)  # a learner without a logarithmic link may say 0 or less
    return float(metrics.mean_tweedie_deviance(labels.clip(min=0), positive, power=TWEEDIE_POWER))


def usual_merit(rows: Rows) -> Callable[[Rows, np.ndarray], float]:
    return (lambda held, scores: -loss(held.labels, scores)) if rows.is_regression else mean_auc


def compare_errors(rows: Rows, scores: Mapping[str, np.ndarray], seed: int) -> dict[str, Estimate]:
    """Each forecast's mean absolute error less the first one's, on the same resamples of entities."""
    errors = np.abs(np.array(list(scores.values())) - rows.labels)

    def figures_of(among: np.ndarray) -> Figures:
        behind = (errors - errors[0])[:, among]
        return lambda weights: behind @ weights / weights.sum()

    observed, resampled = bootstrap(rows, figures_of, seed)
    return {name: Estimate.of(observed[i], resampled[:, i]) for i, name in enumerate(scores)}


def compare_rankings(rows: Rows, scores: Mapping[str, np.ndarray], seed: int) -> dict[str, RankingQuality]:
    """Judge several scorers on the same rows and the same resamples of entities."""
    dates = rows.rankable_lists()

    def figures_of(among: np.ndarray) -> Figures:
        """scorers x dates x (ROC AUC, PR AUC, lift)"""
        lists, place_among = [at[among[at]] for at in dates.values()], np.cumsum(among) - 1
        orders = [[(Order(rows.labels[at], own[at]), place_among[at]) for at in lists] for own in scores.values()]
        return lambda weights: np.array([[_figures(order.ranking(weights[at])) for order, at in own] for own in orders])

    observed, resampled = bootstrap(rows, figures_of, seed)
    means, resampled_means = observed.mean(axis=1), np.ma.masked_invalid(resampled).mean(axis=2).filled(np.nan)
    return {
        name: RankingQuality(
            roc_auc=Estimate.of(means[i, 0], resampled_means[:, i, 0]),
            pr_auc=Estimate.of(means[i, 1], resampled_means[:, i, 1]),
            lift_at_10=Estimate.of(means[i, 2], resampled_means[:, i, 2]),
            roc_auc_by_date={
                date: Estimate.of(observed[i, j, 0], resampled[:, i, j, 0]) for j, date in enumerate(dates)
            },
            roc_auc_pooled=Ranking.of(rows.labels, each).roc_auc(),
            roc_auc_behind=Estimate.of(means[0, 0] - means[i, 0], resampled_means[:, 0, 0] - resampled_means[:, i, 0]),
            pr_auc_behind=Estimate.of(means[0, 1] - means[i, 1], resampled_means[:, 0, 1] - resampled_means[:, i, 1]),
            rankings=tuple(Ranking.of(rows.labels[at], each[at]) for at in dates.values()),
        )
        for i, (name, each) in enumerate(scores.items())
    }


def _figures(ranking: Ranking) -> tuple[float, float, float]:
    if not ranking.has_both_outcomes:
        return np.nan, np.nan, np.nan
    return ranking.roc_auc(), ranking.pr_auc(), ranking.lift_at_10()


def reliability(labels: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """Mean `predicted` and `observed` rates, and `rows`, in ten bins of about equal size."""
    bins = np.searchsorted(np.quantile(probabilities, np.linspace(0, 1, 11)[1:-1]), probabilities)
    groups = pd.DataFrame({"predicted": probabilities, "observed": labels}).groupby(bins)
    return groups.mean().assign(rows=groups.size())


def probability_quality(labels: np.ndarray, probabilities: np.ndarray) -> ProbabilityQuality:
    bins = reliability(labels, probabilities)
    return ProbabilityQuality(
        brier=float(metrics.brier_score_loss(labels, probabilities)),
        log_loss=loss(labels, probabilities),
        ece=float(np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["rows"])),
        mean_probability=float(probabilities.mean()),
        positive_rate=float(labels.mean()),
    )


def best_f1_threshold(labels: np.ndarray, probabilities: np.ndarray) -> float:
    precision, recall, thresholds = metrics.precision_recall_curve(labels, probabilities)
    f1 = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
    return float(thresholds[f1[:-1].argmax()])


def confusion(labels: np.ndarray, probabilities: np.ndarray, threshold: float) -> Confusion:
    """A rate with nothing to divide by is 0."""
    tn, fp, fn, tp = np.bincount(2 * labels + (probabilities >= threshold), minlength=4).tolist()
    precision, recall, specificity = tp / max(tp + fp, 1), tp / max(tp + fn, 1), tn / max(tn + fp, 1)
    f1, accuracy = 2 * tp / max(2 * tp + fp + fn, 1), (tp + tn) / len(labels)
    return Confusion(
        threshold, tp, fp, fn, tn, precision, recall, f1, accuracy, specificity, (recall + specificity) / 2
    )


def class_table(counts: Confusion, positives: str, negatives: str) -> pd.DataFrame:
    """Precision, recall and F1 of each class, the positive one first, and their mean weighted by rows."""
    tp, fp, fn, tn = counts.true_positives, counts.false_positives, counts.false_negatives, counts.true_negatives
    table = pd.DataFrame(
        [
            (counts.precision, counts.recall, counts.f1, tp + fn),
            (tn / max(tn + fn, 1), counts.specificity, 2 * tn / max(2 * tn + fp + fn, 1), tn + fp),
        ],
        index=[positives, negatives],
        columns=["precision", "recall", "f1", "rows"],
    )
    table.loc["weighted"] = [*np.average(table.iloc[:, :3], axis=0, weights=table["rows"]), table["rows"].sum()]
    return table.astype({"rows": int}).rename_axis("class")


def amount_quality(actual: np.ndarray, predicted: np.ndarray) -> AmountQuality:
    return AmountQuality(
        mae=float(metrics.mean_absolute_error(actual, predicted)),
        rmse=float(metrics.root_mean_squared_error(actual, predicted)),
        r2=float(metrics.r2_score(actual, predicted)),
        predicted_total=float(predicted.sum()),
        actual_total=float(actual.sum()),
    )


def decile_table(rows: Rows, probabilities: np.ndarray, expected_amounts: np.ndarray | None = None) -> pd.DataFrame:
    """Each date's list is cut into tenths as a scored file is, and the same tenths of all dates are taken together."""
    tenth = np.empty(len(rows), dtype=int)
    for at in rows.lists().values():
        tenth[at[np.argsort(-probabilities[at], kind="stable")]] = deciles(len(at))
    columns = {"predicted_rate": probabilities, "observed_rate": rows.labels}
    if expected_amounts is not None and rows.amounts is not None:
        columns |= {"expected_amount": expected_amounts, "observed_amount": rows.amounts}
    groups = pd.DataFrame({"decile": tenth, **columns}).groupby("decile")
    positives = groups["observed_rate"].sum()
    counts = pd.DataFrame({"rows": groups.size(), "positives": positives})
    table = counts.join(groups.mean())
    table["lift"] = table["observed_rate"] / rows.labels.mean()
    table["cumulative_share"] = positives.cumsum() / positives.sum()
    return table.reset_index()


def feature_summary(rows: Rows) -> pd.DataFrame:
    percentiles = [0.001, 0.01, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95, 0.99, 0.999]
    shares = {"min": 0.0, **{f"{100 * share:g}%": share for share in percentiles}, "max": 1.0}
    described = []
    for name in (name for name in rows.used if name not in rows.categories):
        known = np.sort(rows.column(name)[np.isfinite(rows.column(name))])
        row = {"feature": name, "count": len(known), "null_share": 1 - len(known) / len(rows)}
        if len(known):
            row |= {"mean": known.mean(), "std": known.std(ddof=1) if len(known) > 1 else np.nan}
            row |= zip(shares, np.interp(list(shares.values()), np.linspace(0, 1, len(known)), known), strict=True)
        described.append(row)
    return pd.DataFrame(described, columns=["feature", "count", "null_share", "mean", "std", *shares])
