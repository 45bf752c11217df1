"""What a run leaves behind: a report, a saved model and a few lines in the terminal."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from lookback.errors import listed
from lookback.modelling import suspects, versions
from lookback.modelling.card import Card, Decision
from lookback.modelling.predictors import Predictor
from lookback.modelling.saved import SavedModel
from lookback.modelling.selection import Fitted
from lookback.reports.holes import holes
from lookback.reports.page import Report
from lookback.store import descriptions
from lookback.tasks import exhibits, gate
from lookback.tasks.advice import Today
from lookback.tasks.features import IN_THE_LABEL, ON_REQUEST
from lookback.tasks.publishing import change_of_question, publishing
from lookback.tasks.run import Run
from lookback.warehouse.wording import describe


@dataclass(frozen=True)
class Trained:
    """The result of `Task.train`.

    Attributes:
        model: The model, as it was saved.
        metrics: All that `metrics.json` holds. `metrics["test"]` has the figures of the test rows.
        report: The path of the HTML report.
        summary: What `lookback train` prints.
        in_use: Whether the model now gives the scores. One that is worse than a baseline or the last one does not.
    """

    model: SavedModel
    metrics: dict[str, Any]
    report: Path
    summary: str
    in_use: bool


def publish(
    run: Run,
    deployed: Fitted,
    *,
    amount: Predictor | None = None,
    advises: bool = True,
    metrics: Mapping[str, Any] | None = None,
    tables: Mapping[str, pd.DataFrame] | None = None,
) -> Trained:
    """`deployed` is the model to save. A study adds its own `metrics` and `tables`."""
    dataset, task = run.dataset, run.dataset.task
    wordings = describe(dataset.rows.features, run.headers)
    record = run.metrics | dict(metrics or {})
    all_tables = exhibits.tables(run, wordings) | dict(tables or {})
    gaps = holes(task.view.activity) if task.horizon and task.view.table.on_grid else []
    report = Report(record, all_tables, exhibits.figures(run, all_tables, gaps))
    report.render()  # while the model to save may still be fitting

    model = _model(run, deployed, amount=amount, advises=advises)
    today = Today.of(task, model, run.offer)
    record["today"] = today and asdict(today)
    figures = {key: part for key, part in record.items() if key != "data"}
    model = model.with_card(data_range=record["data"], metrics=figures)
    change = change_of_question(task.workspace, task.name, task.definition)
    rules = {name: rule.title for name, rule in run.baselines.items()}
    verdict = gate.judge(task.workspace, model.card, run.evaluation, rules, is_new_question=bool(change))
    record["gate"] = verdict.record()
    if not verdict.passed:
        change = None  # the model in use still answers the earlier question
    context = {"run": run, "task": task, "words": task.words, "data": record["data"], "today": today}
    context["meanings"] = descriptions.of_features(task.workspace, task.view.name, dataset.rows.used)
    with publishing(task.workspace, task.name, model, dataset.known, verdict) as (folder, page):
        report.write(folder, __package__, change=change, verdict=verdict, holes=gaps, **context)

    tried = dict.fromkeys(learner.name for candidate in run.choice.candidates for learner in candidate.learners)
    lines = [
        task.words.title,
        task.words.label,
        f"Saved {task.name}: {run.choice.best.name}. Tried: {', '.join(tried)}.",
    ]
    lines += [*_figures(run), *_advice(run, today)]
    if unfit := [f"{name} ({why})" for name, why in dataset.left_out.items() if why not in (ON_REQUEST, IN_THE_LABEL)]:
        lines.append(f"Left out: {listed(unfit)}.")
    lines += suspects.warnings(run.suspects)
    if spans := [f"from {first:%Y-%m-%d} to {last:%Y-%m-%d}" for first, last in reversed(gaps)]:
        lines.append(f"The input has no events {listed(spans, 3)}.")
    lines += [line for line in (task.caveat, verdict.summary, change) if line]
    saved = model.with_card(version=max(versions.kept(task.workspace, task.name)))
    return Trained(saved, record, page, "\n".join([*lines, f"Report: {page}"]), verdict.passed)


def _model(run: Run, deployed: Fitted, *, amount: Predictor | None, advises: bool) -> SavedModel:
    dataset, task, best = run.dataset, run.dataset.task, run.choice.best
    parameters: dict[str, Any] = {
        "outcome": task.question.predict,
        "seed": run.seed,
        "learners": {learner.name: dict(learner.parameters) for learner in best.learners},
        "unused_features": [name for name in dataset.rows.features if name in (*dataset.rows.unused, *best.without)],
        "offer": asdict(run.offer),
    }
    if task.horizon:
        parameters |= {"horizon": task.horizon.periods, "grain": str(task.horizon.grain)}
    if deployed.calibration:
        parameters |= {"calibration": asdict(deployed.calibration), "threshold": run.choice.threshold}
    card = Card(
        name=task.name,
        view=task.view.name,
        entity=task.view.entity,
        features=dataset.rows.features,
        eligibility=dataset.eligibility,
        parameters=parameters,
        decision=Decision(run.offer.break_even, task.words.act_on.removesuffix(" on"), "leave") if advises else None,
        codes={name: dict(codes) for name, codes in dataset.encoding.codes.items()},
        dates=dict(dataset.encoding.dates),
        flags=dataset.flags,
        headers=run.headers,
        links={
            view: link
            for view, link in task.links.items()
            if any(name.startswith(f"{view}:") for name in dataset.rows.features)
        },
        question=task.definition | {"labels": task.labels.node["name"]},
    )
    if dataset.rows.is_regression:
        return SavedModel(card, regressor=deployed.model, interval=deployed.interval)
    return SavedModel(card, classifier=deployed.model, calibration=deployed.calibration, amount=amount)


def _figures(run: Run) -> list[str]:
    evaluation, titles = run.evaluation, run.titles
    width = max(map(len, titles.values())) + 2
    if evaluation.rows.is_regression:
        lines = [f"On {len(evaluation.rows):,} test rows, the mean absolute and root mean squared errors:"]
        lines += [
            f"  {titles[name]:<{width}} {errors.mae:>12,.3f} {errors.rmse:>12,.3f}"
            for name, errors in evaluation.amounts.items()
        ]
        return [*lines, f"The 80% interval held {evaluation.coverage:.0%} of the outcomes."]
    dates, counts = len(evaluation.rows.rankable_lists()), evaluation.confusion
    extent = f"over {dates} dates" if dates > 1 else f"on {len(evaluation.rows):,} rows"
    aucs = {titles[name]: quality.roc_auc for name, quality in evaluation.rankings.items()}
    rate, happened = evaluation.probabilities.positive_rate, run.dataset.task.words.happened
    return [
        f"Test AUC {extent}, with its 95% interval:",
        *(f"  {title:<{width}} {auc.value:.3f}  ({auc.low:.3f} to {auc.high:.3f})" for title, auc in aucs.items()),
        f"Average precision {run.metrics['test']['pr_auc']:.3f}, where {rate:.1%} {happened}. "
        f"As a yes or no: precision {counts.precision:.2f}, recall {counts.recall:.2f}.",
    ]


def _advice(run: Run, today: Today | None) -> list[str]:
    if today is None:
        return []
    words, offer = run.dataset.task.words, run.offer
    return [
        f"At a cost of {offer.cost:g}, a value of {offer.value:g} and a success rate of {offer.success:.0%}, it "
        f"pays to {words.act_on} {today.contacted:,.0f} of the {today.listed:,.0f} {words.many} on the list now."
    ]
