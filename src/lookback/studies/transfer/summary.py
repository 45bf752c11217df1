"""The results in a few figures, and in sentences that follow from them."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from lookback.studies.transfer.analysis import MEANS, PRIOR
from lookback.studies.transfer.catalogue import ASK_INSTEAD
from lookback.studies.transfer.evaluation import Outcomes
from lookback.studies.transfer.protocols import DATASET_OUT, TITLES, WITHIN
from lookback.studies.transfer.sample import Sample


def metrics_of(sample: Sample, outcomes: Outcomes, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    methods = tables["headline_results"].set_index("experiment").groupby("model", sort=False)
    used = tables["target_distribution"].merge(tables["modeling_summary"]["dataset_id"])
    return {
        **{name: {model: own[name].to_dict() for model, own in methods} for name in [*MEANS, "roc_auc_of_pooled_rows"]},
        "transfer_drop": tables["statistical_tests"].set_index("model").to_dict("index"),
        "datasets": [customers.dataset.name for customers in sample.customers],
        "domains": sorted({customers.dataset.domain for customers in sample.customers}),
        "absent_datasets": sample.absent,
        "source_files": len(tables["source_profile"]),
        "source_rows": int(tables["source_profile"]["rows"].sum()),
        "source_size_mb": float(tables["source_profile"]["size_mb"].sum()),
        "harmonized_rows": int(used["labelled"].sum()),
        "modeling_rows": int(tables["modeling_summary"]["rows"].sum()),
        "failed_fits": outcomes.failures[["experiment", "held", "model", "error"]].to_dict("records"),
    }


def findings(metrics: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    titles = tables["dataset_registry"].set_index("dataset_id")["title"]
    if len(metrics["datasets"]) == 1:
        yield f"With one dataset there is nothing to transfer, and it is cut down to the ontology. {ASK_INSTEAD}"
    for model, aucs in metrics["roc_auc"].items():
        within, unseen = aucs.get(WITHIN), aucs.get(DATASET_OUT)
        if model == PRIOR or pd.isna(within):
            continue
        sentence = f"{model} has a mean AUC of {within:.3f} with a dataset's own labels"
        if pd.isna(unseen):
            yield f"{sentence}."
            continue
        sentence += f", and {unseen:.3f} on an unseen dataset."
        if test := metrics["transfer_drop"].get(model):
            verdict = "a real loss" if test["median_drop"] < 0 else "a real gain"
            if test["wilcoxon_pvalue"] >= 0.05:
                verdict = "not beyond chance"
            sentence += (
                f" The change of {test['mean_drop']:+.3f} (95% interval {test['mean_drop_low']:+.3f} to "
                f"{test['mean_drop_high']:+.3f}) is {verdict} by Wilcoxon's test (p = {test['wilcoxon_pvalue']:.3f})."
            )
        own = tables["dataset_transfer_drop"].groupby("model").get_group(model)
        reversed_on = own.loc[own["unseen_roc_auc"] < 0.5, "target_dataset"]
        if len(reversed_on):
            sentence += f" Held out, it does worse than a coin on: {', '.join(titles[reversed_on])}."
        yield sentence


def text(metrics: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> str:
    aucs = pd.DataFrame(metrics["roc_auc"]).rename(TITLES)
    absent = ", ".join(f"{name} ({why})" for name, why in metrics["absent_datasets"].items())
    lines = [
        f"Datasets: {len(metrics['datasets'])}. Domains: {len(metrics['domains'])}. "
        f"Customers: {metrics['modeling_rows']:,} of {metrics['harmonized_rows']:,}, after the cap.",
        *([f"Absent: {absent}."] if absent else []),
        "",
        "Test ROC AUC, as the mean over datasets:",
        aucs.to_string(float_format="{:.3f}".format, na_rep="failed"),
        "",
        *findings(metrics, tables),
        *(
            "Failed: {model} in {experiment} for {held}: {error}".format(**failure)
            for failure in metrics["failed_fits"]
        ),
    ]
    return "\n".join(lines) + "\n"
