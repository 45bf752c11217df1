"""The tables that are drawn from the results. A mean over a failed fit is null, never the mean of the rest."""

import numpy as np
import pandas as pd
from scipy import stats

from lookback.studies.transfer.evaluation import Outcomes
from lookback.studies.transfer.protocols import DATASET_OUT, DOMAIN_OUT, WITHIN

PRIOR = "prior"
FITTED = f"model != '{PRIOR}'"
MEANS = [
    "roc_auc",
    "pr_auc",
    "f1",
    "balanced_accuracy",
    "brier",
    "log_loss",
    "ece_10",
    "lift_at_10",
    "profit_index_at_10",
]


def tables(outcomes: Outcomes) -> dict[str, pd.DataFrame]:
    by_dataset = drop_by_dataset(outcomes)
    return {
        "all_results": outcomes.results,
        "best_results": best(outcomes),
        "headline_results": headline(outcomes),
        "dataset_transfer_drop": by_dataset,
        "domain_transfer_drop": drop_by_domain(outcomes),
        "statistical_tests": drop_tests(by_dataset),
        "candidates": outcomes.candidates,
        "feature_importance": outcomes.importances,
        "feature_stability": stability(outcomes.importances),
    }


def _means(results: pd.DataFrame, by: list[str], columns: list[str]) -> pd.DataFrame:
    return results.groupby(by, sort=False)[columns].agg(lambda values: values.mean(skipna=False))


def headline(outcomes: Outcomes) -> pd.DataFrame:
    """Each figure is the mean over datasets. AUC over several datasets' rows at once also rewards their base rates."""
    keys, results = ["model", "experiment"], outcomes.by_dataset
    groups = results.groupby(keys, sort=False)
    table = _means(results, keys, MEANS).assign(
        lowest_roc_auc=groups["roc_auc"].min(),
        highest_roc_auc=groups["roc_auc"].max(),
        roc_auc_of_pooled_rows=_means(_whole_experiments(outcomes), keys, ["roc_auc"])["roc_auc"],
        datasets=groups.size(),
        failed=groups["error"].count(),
    )
    return table.reset_index()


def _whole_experiments(outcomes: Outcomes) -> pd.DataFrame:
    """An experiment's last row is the one that covers all of its targets."""
    return outcomes.results.drop_duplicates(["experiment", "held", "model"], keep="last")


def best(outcomes: Outcomes) -> pd.DataFrame:
    """In each experiment, the method with the best validation AUC."""
    fitted = _whole_experiments(outcomes).query(FITTED).dropna(subset="validation_roc_auc")
    return fitted.loc[fitted.groupby(["experiment", "held"], sort=False)["validation_roc_auc"].idxmax()]


def _drop(outcomes: Outcomes, protocol: str, by: list[str]) -> pd.DataFrame:
    results, keys = outcomes.by_dataset.query(FITTED), ["model", *by]
    within, unseen = (
        _means(results[results["experiment"] == experiment], keys, ["roc_auc", "ece_10"]).add_prefix(prefix)
        for experiment, prefix in ((WITHIN, "within_"), (protocol, "unseen_"))
    )
    table = within.join(unseen, how="inner")
    return table.assign(roc_auc_drop=table["unseen_roc_auc"] - table["within_roc_auc"]).reset_index()


def drop_by_dataset(outcomes: Outcomes) -> pd.DataFrame:
    return _drop(outcomes, DATASET_OUT, ["target_dataset", "target_domain"])


def drop_by_domain(outcomes: Outcomes) -> pd.DataFrame:
    return _drop(outcomes, DOMAIN_OUT, ["target_domain"])


def drop_tests(by_dataset: pd.DataFrame) -> pd.DataFrame:
    """Wilcoxon's signed-rank test that nothing is lost, and Student's 95% interval of the mean, over the datasets."""
    rows = []
    for model, drops in by_dataset.groupby("model", sort=False)["roc_auc_drop"]:
        if drops.notna().all() and drops.nunique() > 1:
            test, interval = stats.wilcoxon(drops), stats.ttest_1samp(drops, 0).confidence_interval()
            rows.append(
                (model, len(drops), drops.mean(), *interval, drops.median(), drops.std(), test.statistic, test.pvalue)
            )
    columns = ["model", "n", "mean_drop", "mean_drop_low", "mean_drop_high", "median_drop", "std_drop"]
    return pd.DataFrame(rows, columns=[*columns, "wilcoxon_statistic", "wilcoxon_pvalue"])


def stability(importances: pd.DataFrame) -> pd.DataFrame:
    """Importance is over all fits. Agreement is over the within-dataset fits, the only ones that share no rows."""
    keys = ["model", "feature"]
    table = importances.groupby(keys, sort=False)["importance"].agg(
        appearances="size", mean_importance="mean", median_importance="median", max_importance="max"
    )
    within = importances[importances["experiment"] == WITHIN].astype({"direction": float, "importance": float})
    within = within.assign(rank=within.groupby(["model", "held"])["importance"].rank(pct=True))
    groups = within.groupby(keys)
    table = table.assign(
        stability_score=table["mean_importance"] * np.log1p(table["appearances"]),
        datasets=groups.size(),
        raises_churn_in=groups["direction"].agg(lambda signs: (signs > 0).sum()),
        lowers_churn_in=groups["direction"].agg(lambda signs: (signs < 0).sum()),
        sign_agreement=groups["direction"].agg(lambda signs: signs[signs != 0].value_counts(normalize=True).max()),
        rank_agreement=groups["rank"].agg(lambda ranks: 1 - 2 * (ranks - ranks.median()).abs().mean()),
    )
    return table.reset_index().sort_values(["model", "stability_score"], ascending=[True, False])
