"""How the lists that `lookback score` wrote really did, once their labels are known."""

from typing import Any

import numpy as np
import pandas as pd

from lookback import engine
from lookback.audit.findings import Finding, Verdict
from lookback.errors import LookbackError
from lookback.modelling import metrics, versions
from lookback.modelling.card import Card
from lookback.modelling.encoding import STAMP
from lookback.modelling.ranking import Ranking
from lookback.modelling.saved import SavedModel
from lookback.studies import churn, propensity
from lookback.tasks.labels import OUTCOME
from lookback.tasks.publishing import differences
from lookback.tasks.task import Task
from lookback.tasks.views import ENDING
from lookback.warehouse import duck
from lookback.warehouse.sql import DUCKDB, duckdb_path
from lookback.workspace import Workspace

LISTS, ROWS_PER_LIST = 26, 20_000
LARGE_FALL = 0.05  # of the AUC
LARGE_RISE = 0.25  # of the mean absolute error, as a share of that in the test
NAME = "list name"


def check(workspace: Workspace, model: SavedModel) -> Finding:
    """Each list is judged by the question of the version that wrote it, if the labels still answer that one."""
    name, rows, obstacles = model.card.name, [], []
    for version, lists in _lists(workspace, model.card).items():
        try:
            card = versions.card(workspace, name, version)
            known = _with_outcomes(workspace, card, lists).dropna(subset=OUTCOME)
        except LookbackError as error:
            obstacles.append(f"The lists of version {version} were not judged. {error}")
            continue
        for day, own in known.groupby(NAME):
            figures = _figures(own, is_number="mae" in card.metrics["test"])
            rows.append({"as_of": day, "version": version, "rows": len(own), **figures, "tested": _tested(card)})
    if not rows:
        return Finding(Verdict.SKIPPED, " ".join([f"No list of {name} has known outcomes yet.", *obstacles]))
    rows.sort(key=lambda row: str(row["as_of"]))
    verdict, text = _judged(rows[-1])
    text = " ".join([f"The list of {name} from {rows[-1]['as_of']} {text}", *obstacles])
    has_fallen = verdict is Verdict.NOTICE and rows[-1]["version"] == model.card.version
    return Finding(verdict, text, {f"outcomes_{name}": pd.DataFrame(rows)}, drifted=name if has_fallen else None)


def _lists(workspace: Workspace, card: Card) -> dict[int, pd.DataFrame]:
    """A sample of the rows of the latest lists, by the model version that wrote them."""
    files = sorted((workspace.scores / card.name).glob("*.parquet"))[-LISTS:]
    by_version: dict[int, list[pd.DataFrame]] = {}
    with duck.connect(workspace) as connection:
        for file in files:
            key = DUCKDB.name(connection.sql(f"from {duckdb_path(file)}").columns[0])
            rows = connection.sql(f"from {duckdb_path(file)} order by md5({key}) limit {ROWS_PER_LIST}").df()
            rows = rows.rename(columns={"as_of": STAMP, "probability": "prediction"}).assign(**{NAME: file.stem})
            if len(rows):
                by_version.setdefault(int(rows["version"].iloc[0]), []).append(rows)
    return {version: pd.concat(lists) for version, lists in by_version.items()}


def _figures(rows: pd.DataFrame, *, is_number: bool) -> dict[str, float]:
    labels, scores = rows[OUTCOME].to_numpy(dtype=float), rows["prediction"].to_numpy()
    if is_number:
        return {
            "mae": metrics.amount_quality(labels, scores).mae,
            "predicted_mean": scores.mean(),
            "observed_mean": labels.mean(),
        }
    ranking = Ranking.of(labels, scores)
    auc = ranking.roc_auc() if ranking.has_both_outcomes else np.nan
    return {"roc_auc": auc, "predicted_rate": scores.mean(), "observed_rate": labels.mean()}


def _tested(card: Card) -> float:
    test = card.metrics["test"]
    return test["mae"] if "mae" in test else test["roc_auc"]


def _judged(last: dict[str, Any]) -> tuple[Verdict, str]:
    """The verdict on a list's figures, and the end of a sentence that gives them."""
    if "mae" in last:
        is_worse = last["mae"] > last["tested"] * (1 + LARGE_RISE)
        text = (
            f"had a mean absolute error of {last['mae']:,.3f}, against {last['tested']:,.3f} in its test. It expected "
            f"a mean of {last['predicted_mean']:,.3f}, and saw {last['observed_mean']:,.3f}."
        )
    elif np.isnan(last["roc_auc"]):
        return Verdict.SKIPPED, (
            f"could not be judged, as all its {last['rows']:,} entities had the same outcome. Look for rows that are "
            "missing since then."
        )
    else:
        is_worse = last["roc_auc"] < last["tested"] - LARGE_FALL
        text = (
            f"had an AUC of {last['roc_auc']:.3f}, against {last['tested']:.3f} in its test. It expected a rate of "
            f"{last['predicted_rate']:.1%}, and saw {last['observed_rate']:.1%}."
        )
    return Verdict.NOTICE if is_worse else Verdict.OK, text


def _with_outcomes(workspace: Workspace, card: Card, scores: pd.DataFrame) -> pd.DataFrame:
    if "centroids" in card.parameters:
        return _from_curves(workspace, card, scores)
    task = _task(workspace, card)
    # Who is asked about is settled by the list itself.
    if changes := differences(card, task.definition | {"where": card.question.get("where")}):
        raise LookbackError(f"Its question has changed: {'; '.join(changes)}.")
    if task.horizon is None:
        if "mae" in card.metrics["test"] and not any(task.name in str(rule.condition) for rule in card.eligibility):
            raise LookbackError("Every row had its value already, and the model has learned from those.")
        return scores.merge(task.labels.read().drop(columns=STAMP), on=card.entity)
    scores = scores.assign(**{STAMP: pd.to_datetime(scores[STAMP], utc=True)})
    stamps = list(pd.DatetimeIndex(scores[STAMP].unique()).to_pydatetime()) if task.labels.on_grid else None
    return scores.merge(task.labels.read(stamps), on=[card.entity, STAMP])


def _task(workspace: Workspace, card: Card) -> Task:
    """The model's task as the workspace now declares it. A study's task takes its horizon from the card."""
    if card.question.get("labels") == card.name:
        return Task.open(card.name, workspace)
    source = card.view.removesuffix(ENDING)
    outcome, horizon = card.parameters["outcome"], card.parameters["horizon"]
    if outcome == "cancellation":
        return churn.task(workspace, source, horizon)
    return propensity.task(workspace, source, horizon=horizon, outcome=propensity.Outcome(outcome), also=[])


def _from_curves(workspace: Workspace, card: Card, scores: pd.DataFrame) -> pd.DataFrame:
    from lookback.studies.fad import labels

    spark = engine.session(workspace)
    curves = spark.table(card.view.removesuffix(ENDING) + "_curves")
    known = spark.createDataFrame(scores).join(curves, card.entity).toArrow().to_pandas()
    if known.empty:
        return known.assign(**{OUTCOME: 0})
    shapes = np.array(card.parameters["centroids"]), card.parameters["fad_clusters"]
    rule = labels.Rule(**card.parameters.get("rule", {"seasons": False}))
    marks = labels.label(rule.curves(known), known["total_sales"].to_numpy(), shapes, rule)
    return known.assign(**{OUTCOME: marks.is_fad})
