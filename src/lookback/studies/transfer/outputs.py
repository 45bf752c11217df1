"""What the study leaves behind: a report with its tables and figures, and a model for other businesses."""

import platform
import zipfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from lookback.modelling import versions
from lookback.modelling.card import Card
from lookback.modelling.saved import SavedModel
from lookback.reports.page import Report
from lookback.studies.transfer import analysis, figures, profiles, summary
from lookback.studies.transfer.catalogue import VIEW
from lookback.studies.transfer.evaluation import Outcomes, calibrated
from lookback.studies.transfer.methods import Fit
from lookback.studies.transfer.protocols import DATASET_OUT, TITLES
from lookback.studies.transfer.sample import Sample
from lookback.tasks.gate import BEHIND_A_VERSION, Comparison, Verdict
from lookback.tasks.publishing import publishing

NAME = "transfer"
PORTABLE = "portable"


@dataclass(frozen=True)
class Published:
    page: Path
    summary: str


def publish(sample: Sample, outcomes: Outcomes, for_unseen_datasets: Fit | None, seed: int) -> Published:
    workspace = sample.workspace
    tables = sample.catalogue.tables() | profiles.tables(sample) | analysis.tables(outcomes)
    drawn = figures.draw(tables)
    tables["figure_catalogue"] = pd.DataFrame(
        {"figure": [*drawn], "caption": [figures.CAPTIONS[name] for name in drawn]}
    )
    packages = {name: version(name) for name in ("lookback-features", "pyspark", "dbt-core", "feast")}
    tables["runtime_info"] = pd.DataFrame([{"seed": seed, "python": platform.python_version(), **packages}])
    metrics = summary.metrics_of(sample, outcomes, tables)
    text = summary.text(metrics, tables)

    model = _model(sample, outcomes, for_unseen_datasets, seed) if for_unseen_datasets else None
    verdict = _verdict(sample, model.card) if model else None
    with publishing(workspace, NAME, model, verdict=verdict) as (folder, page):
        Report(metrics, tables, drawn, formats=("png", "pdf", "svg")).write(
            folder,
            __package__,
            metrics=metrics,
            findings=list(summary.findings(metrics, tables)),
            catalogue=sample.catalogue,
            captions=figures.CAPTIONS,
            protocols=TITLES,
            for_unseen_datasets=for_unseen_datasets,
        )
        (folder / "summary.txt").write_text(text, encoding="utf-8")
        (folder / "summary.json").write_bytes(orjson.dumps(metrics, option=orjson.OPT_INDENT_2))
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        with zipfile.ZipFile(folder / "results.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in files:
                archive.write(path, path.relative_to(folder))
    return Published(page, f"{text}\nSaved {NAME}. {verdict.summary}" if verdict else text)


def _verdict(sample: Sample, card: Card) -> Verdict:
    """Compare the mean AUC on held-out datasets with chance, and with that of the version in use."""
    live, own = versions.card_in_use(sample.workspace, NAME), card.metrics["held_out_roc_auc"]
    rivals = {"a random order": dict.fromkeys(own, 0.5)}
    if live:
        rivals[f"version {live.version}"] = live.metrics["held_out_roc_auc"]
    comparisons = []
    for rival, theirs in rivals.items():
        if shared := [name for name in own if theirs.get(name) is not None]:
            ours, others = (float(np.mean([aucs[name] for name in shared])) for aucs in (own, theirs))
            rows = sum(card.data_range[name] for name in shared)
            comparisons.append(Comparison(rival, "mean AUC", ours, others, rows, ours < others - BEHIND_A_VERSION.auc))
    remark = "No dataset was held out from both, so the two were not compared." if len(comparisons) < 2 else None
    return Verdict(NAME, live.version if live else None, comparisons, remark)


def _model(sample: Sample, outcomes: Outcomes, fit: Fit, seed: int) -> SavedModel:
    held_out = outcomes.by_dataset.query(f"experiment == '{DATASET_OUT}' and model == '{PORTABLE}'")
    numbers = sample.catalogue.numbers
    bounds = sample.catalogue.ontology.reindex(index=numbers, columns=["least", "most"])
    proxies = {name: list(dataset.proxies) for name, dataset in sample.catalogue.datasets.items()}
    card = Card(
        name=NAME,
        view=VIEW,
        entity="customer_id",
        features=tuple(numbers),
        eligibility=(),
        data_range={customers.dataset.name: len(customers.rows) for customers in sample.customers},
        parameters={
            "seed": seed,
            "choice": fit.choice,
            "bounds": bounds.to_dict("index"),
            "proxy_weight": fit.proxy_weight,
            "proxies": proxies,
        },
        metrics={"held_out_roc_auc": dict(zip(held_out["target_dataset"], held_out["roc_auc"], strict=True))},
    )
    return SavedModel(card, fit.model, calibrated(fit, sample.customers)[0])
