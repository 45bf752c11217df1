"""The study's eleven figures. A caption says what is drawn, and leaves conclusions to the results."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from lookback.reports.comparisons import bars, dumbbells
from lookback.studies.transfer.analysis import PRIOR
from lookback.studies.transfer.protocols import TITLES

CAPTIONS = {
    "figure_01_dataset_scale_and_prevalence": "Each dataset's labelled customers before the cap, and its churn rate.",
    "figure_02_domain_composition": "Each domain's labelled customers, datasets and churn rate.",
    "figure_03_protocol_roc_auc_summary": "ROC AUC, as the mean over datasets. The dotted line is chance.",
    "figure_04_dataset_transfer_degradation": "ROC AUC when held out, less that with own labels, on the same rows.",
    "figure_05_domain_transfer_degradation": "The change in mean ROC AUC when the whole domain is held out.",
    "figure_06_within_vs_lodo_dumbbell": "ROC AUC with own labels and when held out. The dotted line is chance.",
    "figure_07_calibration_error_by_protocol": "Expected calibration error, as the mean over datasets.",
    "figure_08_pr_auc_by_protocol": "Average precision, as the mean over datasets. The dotted line is chance.",
    "figure_09_lift_at_10_by_protocol": "The top tenth's churn rate over that of all, as the mean over datasets.",
    "figure_10_feature_stability": "A feature's mean share of the weight, times log(1 + the fits that have it).",
    "figure_11_domain_out_roc_auc": "Mean ROC AUC of a held-out domain's datasets. The dotted line is chance.",
}


def draw(tables: Mapping[str, pd.DataFrame]) -> dict[str, Figure]:
    """The figures, less those that have nothing to show, such as an unseen domain where only one is loaded."""
    titles = tables["dataset_registry"].set_index("dataset_id")["title"]
    datasets = tables["target_distribution"].set_index("dataset_id").query("labelled > 0").rename(titles)
    domains = datasets.groupby("domain_id").agg(
        labelled=("labelled", "sum"), churners=("churners", "sum"), datasets=("labelled", "size")
    )
    by_dataset = tables["dataset_transfer_drop"].replace({"target_dataset": titles})
    by_domain, stability = tables["domain_transfer_drop"], tables["feature_stability"]
    headline = tables["headline_results"].replace({"experiment": TITLES})
    base_rate = (
        tables["all_results"].groupby("target_dataset")["test_positive_rate"].first().reindex(titles.index).mean()
    )

    def per_method(table: pd.DataFrame, index: str, value: str) -> pd.DataFrame:
        fitted = table[table["model"] != PRIOR]
        wide = fitted.pivot(index=index, columns="model", values=value)
        return wide.reindex(
            index=fitted[index].unique(), columns=[model for model in headline["model"].unique() if model in wide]
        )

    def scale(table: pd.DataFrame, note: str) -> Figure | None:
        table = table.sort_values("labelled", ascending=False)
        notes = [note.format(rate=row["churners"] / row["labelled"], **row) for row in table.to_dict("records")]
        return bars(table[["labelled"]], "Customers, on a log scale", notes=notes, log=True)

    def protocols(value: str, label: str, reference: float | None = None) -> Figure | None:
        return bars(per_method(headline, "experiment", value), label, reference=reference)

    scores = per_method(stability, "feature", "stability_score")
    ends = {"Own labels": "within_roc_auc", "Held out": "unseen_roc_auc"}
    pairs = {
        model: own.set_index("target_dataset")[[*ends.values()]].set_axis([*ends], axis=1)
        for model, own in by_dataset.groupby("model", sort=False)
    }
    figures = (
        scale(datasets, "{rate:.1%} churn"),
        scale(domains, "{datasets} of the datasets, {rate:.1%} churn"),
        protocols("roc_auc", "ROC AUC", 0.5),
        bars(per_method(by_dataset, "target_dataset", "roc_auc_drop"), "Change in ROC AUC", reference=0),
        bars(per_method(by_domain, "target_domain", "roc_auc_drop"), "Change in ROC AUC", reference=0),
        dumbbells(pairs, "ROC AUC", reference=0.5),
        protocols("ece_10", "Expected calibration error"),
        protocols("pr_auc", "Average precision", base_rate),
        protocols("lift_at_10", "Lift in the top tenth", 1),
        bars(scores.loc[scores.mean(axis=1).nlargest(12).index] if len(scores) else scores, "Stability score"),
        bars(per_method(by_domain, "target_domain", "unseen_roc_auc"), "ROC AUC", reference=0.5),
    )
    return {name: figure for name, figure in zip(CAPTIONS, figures, strict=True) if figure}
