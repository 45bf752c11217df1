"""The ranked list of all eligible entities, as of the latest closed period."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lookback.errors import LookbackError
from lookback.files import replacing
from lookback.history import History
from lookback.modelling.ranking import deciles
from lookback.modelling.rows import feature_matrix
from lookback.modelling.saved import SavedModel
from lookback.progress import step
from lookback.reports.tables import write_csv
from lookback.store.repo import open_store
from lookback.workspace import Workspace

ENTITIES_AT_ONCE = 200_000  # bounds the memory that their features take
TOP = 10


def score(workspace: Workspace, model_name: str, out: Path) -> pd.DataFrame:
    """Write the list to a CSV or Parquet file, and return its top rows."""
    suffix = out.suffix.lower()
    if suffix not in (".csv", ".parquet") or out.is_dir():
        raise LookbackError(f"Cannot write the scores to {out}. Name a file that ends in .csv or .parquet.")
    model = SavedModel.load(workspace, model_name)
    history = History.open(workspace, model.card.view.removesuffix("_features"))
    _require_features(model, history)

    stamp = history.stamps()[-1]
    entities = history.entities(stamp)
    with step(f"Scoring as of {stamp:%Y-%m-%d}"):
        scores = pd.concat(_scored(model, workspace, entities.toArrow().to_pandas()))
    if scores.empty:
        raise LookbackError(
            f"Nobody is eligible as of {stamp:%Y-%m-%d}: {model.ineligible_reason} "
            "Load newer events, or build with an earlier --as-of."
        )
    ranked = scores.sort_values(["probability", history.entity], ascending=[False, True], ignore_index=True)
    ranked = ranked.assign(decile=deciles(len(ranked)), as_of=stamp)

    try:
        with replacing(out) as draft:
            if suffix == ".csv":
                write_csv(ranked, draft)
            else:
                ranked.to_parquet(draft, index=False)
    except OSError as error:
        raise LookbackError(f"Cannot write the scores to {out}: {error.strerror}. Choose another --out.") from error
    return ranked.head(TOP)


def _require_features(model: SavedModel, history: History) -> None:
    card, present = model.card, {history.entity, *history.features}
    if missing := [name for name in (card.entity, *card.features) if name not in present]:
        more = f" and {len(missing) - TOP} more" if len(missing) > TOP else ""
        raise LookbackError(
            f"{card.name} needs columns that {card.view} no longer has: {', '.join(missing[:TOP])}{more}. "
            "Train the model again, or put them back and run `lookback build`."
        )


def _scored(model: SavedModel, workspace: Workspace, entities: pd.DataFrame) -> Iterator[pd.DataFrame]:
    store, card = open_store(workspace), model.card
    references = [f"{card.view}:{name}" for name in card.features]
    for start in range(0, len(entities), ENTITIES_AT_ONCE):
        rows = store.get_historical_features(entities.iloc[start : start + ENTITIES_AT_ONCE], references).to_df()
        matrix = feature_matrix(rows, card.features)
        yield pd.DataFrame({card.entity: rows[card.entity], **model.predict(matrix)})[model.eligible(matrix)]
