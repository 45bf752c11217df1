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
ROC_AUC, PR_AUC, LIFT = range(3)  # their places in what `_figures` returns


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
    """The average precision of the rows of all dates together."""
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
    """What validation compares candidates by: the mean AUC, or for a number the negated loss."""
    return _negated_loss if rows.is_regression else mean_auc


def _negated_loss(rows: Rows, scores: np.ndarray) -> float:
    return -loss(rows.labels, scores)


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
    lists = rows.rankable_lists()

    def figures_of(among: np.ndarray) -> Figures:
        """The figures form an array of scorers x dates x (ROC AUC, PR AUC, lift)."""
        kept_rows = [positions[among[positions]] for positions in lists.values()]
        weight_places = [np.cumsum(among)[kept] - 1 for kept in kept_rows]
        orders = [[Order(rows.labels[kept], values[kept]) for kept in kept_rows] for values in scores.values()]

        def figures(weights: np.ndarray) -> np.ndarray:
            weights_by_date = [weights[places] for places in weight_places]
            rankings = [map(Order.ranking, by_date, weights_by_date) for by_date in orders]
            return np.array([[_figures(ranking) for ranking in by_date] for by_date in rankings])

        return figures

    observed, resampled = bootstrap(rows, figures_of, seed)
    means = observed.mean(axis=1)
    resampled_means = np.ma.masked_invalid(resampled).mean(axis=2).filled(np.nan)

    def mean(scorer: int, figure: int) -> Estimate:
        return Estimate.of(means[scorer, figure], resampled_means[:, scorer, figure])

    def behind_the_first(scorer: int, figure: int) -> Estimate:
        resampled_gaps = resampled_means[:, 0, figure] - resampled_means[:, scorer, figure]
        return Estimate.of(means[0, figure] - means[scorer, figure], resampled_gaps)

    return {
        name: RankingQuality(
            roc_auc=mean(scorer, ROC_AUC),
            pr_auc=mean(scorer, PR_AUC),
            lift_at_10=mean(scorer, LIFT),
            roc_auc_by_date={
                date: Estimate.of(observed[scorer, place, ROC_AUC], resampled[:, scorer, place, ROC_AUC])
                for place, date in enumerate(lists)
            },
            roc_auc_pooled=Ranking.of(rows.labels, values).roc_auc(),
            roc_auc_behind=behind_the_first(scorer, ROC_AUC),
            pr_auc_behind=behind_the_first(scorer, PR_AUC),
            rankings=tuple(Ranking.of(rows.labels[positions], values[positions]) for positions in lists.values()),
        )
        for scorer, (name, values) in enumerate(scores.items())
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
    """The counts and rates of saying yes from the threshold on. A rate with nothing to divide by is 0."""
    counts = metrics.confusion_matrix(labels, probabilities >= threshold, labels=[0, 1])
    (true_negatives, false_positives), (false_negatives, true_positives) = counts.tolist()
    positive, negative = _rates_by_class(counts).to_dict("records")
    return Confusion(
        threshold=threshold,
        true_positives=true_positives,
        false_positives=false_positives,
        false_negatives=false_negatives,
        true_negatives=true_negatives,
        precision=positive["precision"],
        recall=positive["recall"],
        f1=positive["f1"],
        accuracy=(true_positives + true_negatives) / len(labels),
        specificity=negative["recall"],
        balanced_accuracy=(positive["recall"] + negative["recall"]) / 2,
    )


def class_table(counts: Confusion, positives: str, negatives: str) -> pd.DataFrame:
    """Precision, recall and F1 of each class, the positive one first, and their mean weighted by rows."""
    matrix = [[counts.true_negatives, counts.false_positives], [counts.false_negatives, counts.true_positives]]
    table = _rates_by_class(np.array(matrix)).set_axis([positives, negatives])
    means = np.average(table[["precision", "recall", "f1"]], axis=0, weights=table["rows"])
    table.loc["weighted"] = [*means, table["rows"].sum()]
    return table.astype({"rows": int}).rename_axis("class")


def _rates_by_class(counts: np.ndarray) -> pd.DataFrame:
    """From a confusion matrix, whose four cells stand in for the rows. The positive class comes first."""
    precision, recall, f1, rows = metrics.precision_recall_fscore_support(
        y_true=[0, 0, 1, 1], y_pred=[0, 1, 0, 1], labels=[1, 0], sample_weight=counts.ravel(), zero_division=0
    )
    return pd.DataFrame({"precision": precision, "recall": recall, "f1": f1, "rows": rows})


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
