"""The results as plain data: metrics.json, and the saved model's card."""

from dataclasses import asdict
from typing import Any

from lookback.modelling.learners import POISSON
from lookback.modelling.metrics import RankingQuality
from lookback.modelling.saved import Card
from lookback.modelling.selection import Candidate
from lookback.studies.propensity.evaluation import MODEL, Results
from lookback.studies.propensity.sample import CALENDAR, ELIGIBILITY, Sample


def metrics_of(results: Results) -> dict[str, Any]:
    choice = results.classifier.choice
    baselines = {
        name: _ranking(quality)
        | {
            "roc_auc_behind_model": quality.roc_auc_behind.value,
            "roc_auc_behind_model_interval": [quality.roc_auc_behind.low, quality.roc_auc_behind.high],
        }
        for name, quality in results.rankings.items()
        if name != MODEL
    }
    return {
        "model": choice.best.name,
        "test": _ranking(results.rankings[MODEL]) | asdict(results.probabilities) | asdict(results.confusion),
        "baselines": baselines,
        "sales": {name: asdict(quality) for name, quality in results.sales.items()},
        "candidates": [_candidate(each, results) for each in choice.candidates],
        "data": _data_range(results.sample),
    }


def card_of(results: Results, name: str) -> Card:
    sample, classifier = results.sample, results.classifier
    learners = [*classifier.choice.best.learners, *([POISSON] if results.amount else [])]
    parameters = {
        "horizon": sample.horizon.periods,
        "grain": str(sample.horizon.grain),
        "seed": results.seed,
        "learners": {learner.name: dict(learner.parameters) for learner in learners},
        "unused_features": list(classifier.choice.best.without),
        "calibration": asdict(classifier.calibration),
        "threshold": classifier.threshold,
    }
    metrics = metrics_of(results)
    view, entity = sample.history.view, sample.history.entity
    return Card(name, view, entity, sample.rows.features, ELIGIBILITY, metrics.pop("data"), parameters, metrics)


def _candidate(candidate: Candidate, results: Results) -> dict[str, Any]:
    return {
        "model": candidate.name,
        "calendar": bool(set(CALENDAR) & set(results.sample.rows.features) - set(candidate.without)),
        "train_roc_auc": candidate.train_auc,
        "validation_roc_auc": candidate.validation_auc,
        "validation_log_loss": candidate.validation_log_loss,
        "chosen": candidate is results.classifier.choice.best,
    }


def _ranking(quality: RankingQuality) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name in ("roc_auc", "pr_auc", "lift_at_10"):
        estimate = getattr(quality, name)
        figures |= {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
    by_date = {f"{date:%Y-%m-%d}": estimate.value for date, estimate in quality.roc_auc_by_date.items()}
    return figures | {"roc_auc_by_date": by_date, "roc_auc_pooled": quality.roc_auc_pooled}


def _data_range(sample: Sample) -> dict[str, Any]:
    parts = {
        name: {
            "dates": [f"{date:%Y-%m-%d}" for date in rows.dates()],
            "outcomes_before": f"{sample.horizon.end(rows.stamps.max()):%Y-%m-%d}",
            "rows": len(rows),
            "entities": len(set(rows.entities)),
            "positive_rate": float(rows.labels.mean()),
        }
        for name, rows in (sample.parts | {"final_fit": sample.before_test}).items()
    }
    return parts | {"entity_share": sample.entity_share}
