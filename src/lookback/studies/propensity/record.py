"""The results as plain data: metrics.json, and the saved model's card."""

from dataclasses import asdict
from typing import Any

from lookback.modelling.learners import POISSON
from lookback.modelling.saved import Card
from lookback.modelling.selection import Candidate
from lookback.studies.dated import CALENDAR, MODEL, baseline_records, data_range, ranking_record
from lookback.studies.propensity.evaluation import Results
from lookback.studies.propensity.sample import ELIGIBILITY


def metrics_of(results: Results) -> dict[str, Any]:
    choice = results.classifier.choice
    return {
        "model": choice.best.name,
        "test": ranking_record(results.rankings[MODEL]) | asdict(results.probabilities) | asdict(results.confusion),
        "baselines": baseline_records(results.rankings),
        "sales": {name: asdict(quality) for name, quality in results.sales.items()},
        "candidates": [_candidate(each, results) for each in choice.candidates],
        "data": data_range(results.sample),
    }


def card_of(results: Results, name: str) -> Card:
    sample, classifier = results.sample, results.classifier
    learners = [*classifier.choice.best.learners, *([POISSON] if results.amount else [])]
    parameters = {
        "outcome": sample.outcome,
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
    return Card(name, view, entity, sample.rows.features, (ELIGIBILITY,), metrics.pop("data"), parameters, metrics)


def _candidate(candidate: Candidate, results: Results) -> dict[str, Any]:
    return {
        "model": candidate.name,
        "calendar": bool(set(CALENDAR) & set(results.sample.rows.features) - set(candidate.without)),
        "train_roc_auc": candidate.train_auc,
        "validation_roc_auc": candidate.validation_auc,
        "validation_log_loss": candidate.validation_log_loss,
        "chosen": candidate is results.classifier.choice.best,
    }
