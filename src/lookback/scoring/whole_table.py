"""The ranked list of a model that was learned on other businesses, and scores one table as a whole."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lookback import engine
from lookback.errors import LookbackError
from lookback.loading import names, raw
from lookback.loading.values.columns import Spelling
from lookback.modelling.card import Card
from lookback.modelling.encoding import STAMP
from lookback.modelling.reasons import as_columns
from lookback.modelling.saved import SavedModel
from lookback.progress import console
from lookback.store.repo import retrieve_features
from lookback.warehouse.sql import SPARK
from lookback.workspace import Workspace

FEWEST_ROWS, MOST_ROWS = 20, 10_000_000


def scores(workspace: Workspace, model: SavedModel, on: str | None, *, reasons: bool) -> pd.DataFrame:
    """`on` is a file with an id and any of the model's features, or else the name of a built dataset."""
    card = model.card
    if on is None:
        raise LookbackError(
            f"Say whom to rank: pass --on with a file that has {card.entity} and any of {', '.join(card.features)}."
        )
    table = _from_file(workspace, card, Path(on)) if Path(on).exists() else _from_store(workspace, card, on)
    if not Path(on).exists() and model.classifier and (proxies := card.parameters.get("proxies", {}).get(on)):
        factors = np.where(np.isin(card.features, proxies), card.parameters["proxy_weight"], 1)
        model = replace(model, classifier=model.classifier.discounted(factors))
    matrix = _within_bounds(card, table)
    varies = [
        name for name, values in zip(card.features, matrix.T, strict=True) if len(set(values[~np.isnan(values)])) > 1
    ]
    probability = model.predict(matrix)["probability"]
    if not np.ptp(probability):
        raise LookbackError(
            f"No column of {on} that {card.name} gives weight to varies. Its features are: {', '.join(card.features)}."
        )
    console.print(f"Ranked on {len(varies)} of the {len(card.features)} features: {', '.join(varies)}.")

    seen = [auc for auc in card.metrics["held_out_roc_auc"].values() if auc is not None]
    low, high = min(seen, default=np.nan), max(seen, default=np.nan)
    console.print(
        f"On {len(seen)} datasets that it had not seen, this method's AUC ran from {low:.2f} to {high:.2f}, where a "
        "coin scores 0.50. Rely on the order, not on the level of the probabilities, which is that of others."
        if seen
        else "It was trained on one dataset, so nothing shows how it does on another."
    )
    return pd.DataFrame(
        {
            card.entity: table[card.entity],
            "probability": probability,
            "held_out_auc_low": low,
            "held_out_auc_high": high,
            **(as_columns(model.reasons(matrix)) if reasons else {}),
        }
    )


def _from_file(workspace: Workspace, card: Card, path: Path) -> pd.DataFrame:
    with raw.open_files(workspace, [path], Spelling()) as upload:
        present = [name for name in card.features if names.matching(name, upload.types)]
        renames = {upload.column(name): name for name in (card.entity, *present)}
        kinds = {header: "id" if name == card.entity else "decimal" for header, name in renames.items()}
        draft = raw.prepare(upload, "customers", kinds, renames)
        if draft.notes:
            raise LookbackError(f"{path.name}: {draft.notes[0]} Mend it, as every customer should get a place.")
        _require_size(draft.rows, path.name)
        table = upload.connection.sql("from typed").df()
    ids = table[card.entity]
    faulty = ids.isna() | ids.duplicated()
    if faulty.any():
        raise LookbackError(
            f"{path.name} needs one row for each {card.entity}, "
            f"but {ids[faulty].iloc[0] or 'a blank'} is missing or repeated."
        )
    return table


def _from_store(workspace: Workspace, card: Card, dataset: str) -> pd.DataFrame:
    spark = engine.session(workspace)
    is_built = spark.catalog.tableExists(card.view)
    rows = spark.table(card.view).where(f"dataset_id = {SPARK.text(dataset)}")
    if not is_built or rows.isEmpty():
        raise LookbackError(f"{dataset} is neither a file nor a dataset that has been built.")
    _require_size(rows.count(), dataset)
    keys = rows.select("dataset_id", card.entity, STAMP).toArrow().to_pandas()
    return retrieve_features(workspace, keys, card.view, card.features)


def _require_size(rows: int, name: str) -> None:
    if not FEWEST_ROWS <= rows <= MOST_ROWS:
        raise LookbackError(
            f"{name} has {rows:,} customers. They are ranked against each other, "
            f"which takes {FEWEST_ROWS} to {MOST_ROWS:,}."
        )


def _within_bounds(card: Card, table: pd.DataFrame) -> np.ndarray:
    matrix = card.encoding.of_frame(table.reindex(columns=card.features))
    bounds = pd.DataFrame(card.parameters["bounds"], dtype=float)[list(card.features)]
    impossible = (matrix < bounds.loc["least"].to_numpy()) | (matrix > bounds.loc["most"].to_numpy())
    for name, count in zip(card.features, impossible.sum(axis=0), strict=True):
        if count:
            console.print(f"{count:,} values of {name} are impossible, and count as unknown.")
    return np.where(impossible, np.nan, matrix)
