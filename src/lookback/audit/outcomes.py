"""How the lists that `lookback score` wrote really did, once their labels are known."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from lookback import duck, engine
from lookback.audit.findings import Finding, Verdict
from lookback.history import OUTCOME, History
from lookback.modelling.metrics import probability_quality
from lookback.modelling.ranking import Ranking
from lookback.modelling.rows import STAMP
from lookback.modelling.saved import Card, SavedModel
from lookback.sql import DUCKDB, duckdb_path
from lookback.workspace import Workspace

LISTS, ROWS_OF_A_LIST = 26, 20_000
LARGE_FALL = 0.05


def check(workspace: Workspace, model: SavedModel) -> Finding:
    """A list that an earlier version wrote is judged by the horizon of the version in use."""
    card = model.card
    files = sorted((workspace.scores / card.name).glob("*.parquet"))[-LISTS:]
    with duck.connect(workspace) as connection:
        some = f"order by md5({DUCKDB.name(card.entity)}) limit {ROWS_OF_A_LIST}"
        lists = [connection.sql(f"from {duckdb_path(file)} {some}").df() for file in files]
    rows = []
    if lists := [each for each in lists if len(each)]:
        known = LABELS[card.parameters["outcome"]](workspace, card, pd.concat(lists).rename(columns={"as_of": STAMP}))
        for (stamp, version), own in known.dropna(subset=OUTCOME).groupby([STAMP, "version"]):
            labels, scores = own[OUTCOME].to_numpy(dtype=int), own["probability"].to_numpy()
            ranking, odds = Ranking.of(labels, scores), probability_quality(labels, scores)
            auc = ranking.roc_auc() if ranking.has_both_outcomes else np.nan
            rows.append((f"{stamp:%Y-%m-%d}", version, len(own), auc, odds.mean_probability, odds.positive_rate))
    if not rows:
        return Finding(Verdict.SKIPPED, f"No list of {card.name} has known outcomes yet.")
    table = pd.DataFrame(rows, columns=["as_of", "version", "rows", "roc_auc", "predicted_rate", "observed_rate"])
    last, tested = table.iloc[-1], card.metrics["test"]["roc_auc"]
    if np.isnan(last["roc_auc"]):
        text = (
            f"The list of {card.name} from {last['as_of']} could not be judged, as all its {last['rows']:,} entities "
            "had the same outcome. Look for events that are missing after that date."
        )
        return Finding(Verdict.SKIPPED, text, {f"outcomes_{card.name}": table})
    text = (
        f"The list of {card.name} from {last['as_of']} had an AUC of {last['roc_auc']:.3f}, against {tested:.3f} in "
        f"its test. It expected a rate of {last['predicted_rate']:.1%}, and saw {last['observed_rate']:.1%}."
    )
    verdict = Verdict.NOTICE if last["roc_auc"] < tested - LARGE_FALL else Verdict.OK
    return Finding(verdict, text, {f"outcomes_{card.name}": table})


Labelling = Callable[[Workspace, Card, pd.DataFrame], pd.DataFrame]


def _from_labels(kind: str, flag: str, *, reverse: bool = False) -> Labelling:
    def labelled(workspace: Workspace, card: Card, scores: pd.DataFrame) -> pd.DataFrame:
        labels = History.open(workspace, card.view.removesuffix("_features")).labels(
            kind, flag, card.parameters["horizon"]
        )
        known = (
            engine.session(workspace).createDataFrame(scores).join(labels, [card.entity, STAMP]).toArrow().to_pandas()
        )
        return known.assign(**{OUTCOME: 1 - known[OUTCOME]}) if reverse else known

    return labelled


def _from_curves(workspace: Workspace, card: Card, scores: pd.DataFrame) -> pd.DataFrame:
    from lookback.studies.fad import labels

    spark = engine.session(workspace)
    curves = spark.table(card.view.removesuffix("_features") + "_curves")
    known = spark.createDataFrame(scores).join(curves, card.entity).toArrow().to_pandas()
    if known.empty:
        return known.assign(**{OUTCOME: 0})
    shapes = np.array(card.parameters["centroids"]), card.parameters["fad_clusters"]
    marks = labels.label(np.stack(known["curve"].tolist()), known["total_sales"].to_numpy(), *shapes)
    return known.assign(**{OUTCOME: marks.is_fad})


LABELS: dict[str, Labelling] = {
    "purchase": _from_labels("labels", "purchase_flag"),
    "lapse": _from_labels("labels", "purchase_flag", reverse=True),
    "cancellation": _from_labels("churn_labels", "cancelled"),
    "fad": _from_curves,
}
