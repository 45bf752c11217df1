"""What the study leaves behind: a report, a saved model and a few lines in the terminal."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from lookback.modelling import suspects, versions
from lookback.modelling.encoding import STAMP
from lookback.modelling.evaluation import MODEL
from lookback.modelling.metrics import class_table, feature_summary, reliability
from lookback.modelling.selection import Fitted
from lookback.reports import figures as shared
from lookback.reports.comparisons import bars
from lookback.reports.page import Report
from lookback.store import descriptions
from lookback.studies.fad import figures
from lookback.studies.fad.evaluation import ENSEMBLE, RULES, Results, name_of
from lookback.studies.fad.labels import Labels
from lookback.studies.fad.sample import Sample
from lookback.studies.fad.selection import Selection
from lookback.tasks import gate
from lookback.tasks.publishing import publishing


def publish(results: Results, labels: Labels, selection: Selection | None, deployed: Fitted) -> tuple[Path, str]:
    """Write the report and save `deployed`, and return the page and a summary."""
    sample, source = results.sample, results.sample.source
    metrics, tables = _metrics(sample, labels, results), _tables(sample, labels, results)
    if selection:
        tables["selection"] = selection.table
    parameters = {
        "outcome": "fad",
        "decision_week": source.decision_week,
        "rule": asdict(labels.rule),
        "seed": results.seed,
        "learners": {learner.name: dict(learner.parameters) for learner in results.choice.best.learners},
        "costs": asdict(results.costs),
        "centroids": labels.centroids.tolist(),
        "fad_clusters": labels.fad_clusters,
    }
    rest = {key: value for key, value in metrics.items() if key != "data"}
    model = results.as_saved(deployed).with_card(data_range=metrics["data"], parameters=parameters, metrics=rest)
    live = versions.card_in_use(source.workspace, source.model)
    is_new = bool(live and any(live.parameters.get(name) != parameters[name] for name in ("rule", "decision_week")))
    verdict = gate.judge(source.workspace, model.card, results.evaluation, RULES, is_new_question=is_new)
    metrics["gate"] = verdict.record()
    with publishing(source.workspace, source.model, model, deployed.rows, verdict) as (folder, page):
        report = Report(metrics, tables, _figures(sample, labels, results, tables))
        meanings = descriptions.of_features(source.workspace, model.card.view, model.card.features)
        context = {"source": source, "results": results, "metrics": metrics, "rule": labels.rule}
        report.write(folder, __package__, verdict=verdict, meanings=meanings, **context)
    return page, f"{_summary(sample, results, metrics)}\n{verdict.summary}"


def _metrics(sample: Sample, labels: Labels, results: Results) -> dict[str, Any]:
    parts = {
        part: {
            "products": len(own),
            "first_launch": str(own["launch_week"].min()),
            "last_launch": str(own["launch_week"].max()),
            "fad_rate": float(labels.is_fad[sample.among(part)].mean()),
        }
        for part, own in sample.products.groupby("part", sort=False)
    }
    slope, _, fit = figures.power_law(sample.sales_by_rank)
    return {
        "model": name_of(results.choice.best),
        **results.evaluation.record(),
        "candidates": results.candidates.to_dict("records"),
        "ensemble_earns_its_keep": name_of(results.choice.best) == ENSEMBLE,
        "lstm_share": results.lstm_share,
        "rule": asdict(labels.rule),
        "decision": asdict(results.costs) | results.costs.returns(results.evaluation.confusion),
        "labels": {name: float(marks.mean()) for name, marks in labels.rules.items()},
        "rank_sales": {"slope": slope, "r2": fit},
        "data": {"products": sample.funnel, "parts": parts, "suspect_features": suspects.suspects(results.train)},
    }


def _tables(sample: Sample, labels: Labels, results: Results) -> dict[str, pd.DataFrame]:
    about = sample.products[[sample.key, "launch_week", STAMP, "part", "total_sales", "sales_quartile", "stockouts"]]
    scores = {"probability" if name == MODEL else name: scores for name, scores in results.evaluation.scores.items()}
    test, profile = results.test, sample.profile
    explained = results.explanations
    mean_shap = explained.shap.abs().mean().sort_values(ascending=False)
    cases = [case.counterfactuals.assign(case=name, product=case.product) for name, case in explained.cases.items()]
    return {
        "profile": profile[["source_table", "column_name", "source_rows", "missing", "distinct_values"]],
        "labels": about.assign(
            cluster=labels.cluster, **{name: marks.astype(int) for name, marks in labels.rules.items()}
        ),
        "centroids": pd.DataFrame(labels.centroids).add_prefix("week_"),
        "test_predictions": pd.DataFrame(
            {sample.key: test.entities, "as_of": test.stamps, "fad": test.labels, **scores}
        ),
        "candidates": results.candidates,
        "threshold_sweep": results.sweep[1],
        "classes": class_table(results.evaluation.confusion, "fad", "other").reset_index(),
        "calibration": reliability(test.labels, results.evaluation.scores[MODEL]),
        "shap": mean_shap.rename_axis("feature").reset_index(name="mean_abs"),
        "counterfactuals": pd.concat(cases),
        "feature_summary": feature_summary(
            test.with_features([feature_name for feature_name in test.features if feature_name not in sample.codes])
        ),
    }


def _figures(sample: Sample, labels: Labels, results: Results, tables: dict[str, pd.DataFrame]) -> dict[str, Figure]:
    products, explained = sample.products[sample.key].to_numpy(), results.explanations
    rankings = results.evaluation.rankings
    shown = [name for name in (MODEL, "logistic_regression", "furthest_fallen_first") if name in rankings]
    scorers = {results.titles[name]: rankings[name] for name in shown}
    counts = sample.products[[*sample.codes]].nunique().sort_values(ascending=False)
    counts = counts[counts > 0]
    drawn = {
        "rank_sales": figures.rank_sales(sample.sales_by_rank),
        "cardinality": bars(counts.to_frame(), "Distinct values", notes=[*map(str, counts)], log=True),
        "clusters": figures.clusters(labels),
        "samples": figures.samples(labels, products, sample.source.decision_week),
        "precision_recall": shared.precision_recall(scorers, "fads"),
        "calibration": shared.calibration(tables["calibration"]),
        "sweep": figures.sweep(tables["threshold_sweep"], results.evaluation.threshold),
        "shap": figures.swarm(explained.shap, explained.inputs),
        **{f"waterfall_{name}": figures.waterfall(case) for name, case in explained.cases.items()},
    }
    if "selection" in tables:
        best = tables["selection"].set_index("feature").head(25)
        drawn["information"] = bars(best[["mutual_information"]], "Mutual information", notes=[*best["fate"]])
    return {name: figure for name, figure in drawn.items() if figure}


def _summary(sample: Sample, results: Results, metrics: dict[str, Any]) -> str:
    counts, decision = results.evaluation.confusion, metrics["decision"]
    effect = "saves" if decision["benefit"] >= 0 else "loses"
    lines = [
        f"Saved {sample.source.model}: whether a product is a fad, told after {sample.source.decision_week} weeks.",
        f"Best on validation: {metrics['model']}. Tried: {', '.join(results.candidates['model'].unique())}.",
        f"On {len(results.test):,} later launches, the AUC and the average precision with their 95% intervals:",
    ]
    width = max(map(len, results.titles.values())) + 2
    for name, quality in results.evaluation.rankings.items():
        both = (f"{own.value:.3f} ({own.low:.3f} to {own.high:.3f})" for own in (quality.roc_auc, quality.pr_auc))
        lines.append(f"  {results.titles[name]:<{width}} {'   '.join(both)}")
    lines.append(
        f"From a probability of {counts.threshold:.0%} it flags {counts.recall:.0%} of the fads, and "
        f"{counts.precision:.0%} of its flags are right. "
        f"Against doing nothing that {effect} {abs(decision['benefit']):,.0f} {decision['currency']}."
    )
    if results.evaluation.rankings[MODEL].roc_auc.low <= 0.5:
        lines.append("The test does not show that this model is better than chance. Do not act on it.")
    return "\n".join([*lines, *suspects.warnings(metrics["data"]["suspect_features"])])
