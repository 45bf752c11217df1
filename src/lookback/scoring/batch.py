"""The ranked list of all eligible entities, as of the latest closed period."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lookback.errors import LookbackError
from lookback.files import replacing
from lookback.history import History
from lookback.modelling.ranking import deciles
from lookback.modelling.rows import feature_matrix
from lookback.modelling.saved import REASONS, SavedModel
from lookback.progress import step
from lookback.reports.tables import write_csv
from lookback.scoring import whole_table
from lookback.store.repo import retrieve_features
from lookback.workspace import Workspace

ENTITIES_AT_ONCE = 200_000  # bounds the memory that their features take
TOP = 10


def score(workspace: Workspace, model_name: str, out: Path, on: str | None = None) -> pd.DataFrame:
    """Write the list to a CSV or Parquet file, and return its top rows."""
    suffix = out.suffix.lower()
    if suffix not in (".csv", ".parquet") or out.is_dir():
        raise LookbackError(f"Cannot write the scores to {out}. Name a file that ends in .csv or .parquet.")
    if on and out.exists() and Path(on).exists() and out.samefile(on):
        raise LookbackError(f"The scores would replace {on}. Choose another --out.")
    model = SavedModel.load(workspace, model_name)
    if on and not model.needs_whole_table:
        raise LookbackError(f"{model_name} scores the entities of {model.card.view}. Leave out --on.")
    scores = whole_table.scores(workspace, model, on) if model.needs_whole_table else _latest(workspace, model)
    ranked = scores.sort_values(["probability", model.card.entity], ascending=[False, True], ignore_index=True)
    ranked.insert(ranked.columns.get_loc("as_of") if "as_of" in ranked else 2, "decile", deciles(len(ranked)))

    try:
        with replacing(out) as draft:
            if suffix == ".csv":
                write_csv(ranked, draft)
            else:
                ranked.to_parquet(draft, index=False)
    except OSError as error:
        raise LookbackError(f"Cannot write the scores to {out}: {error.strerror}. Choose another --out.") from error
    return ranked.head(TOP)


def _latest(workspace: Workspace, model: SavedModel) -> pd.DataFrame:
    history = History.open(workspace, model.card.view.removesuffix("_features"))
    _require_features(model, history)
    stamp = history.stamps()[-1]
    entities = history.entities(stamp)
    with step(f"Scoring as of {stamp:%Y-%m-%d}"):
        scores = pd.concat(_scored(model, workspace, entities.toArrow().to_pandas()))
    if scores.empty:
        reasons = " ".join(rule.reason for rule in model.card.eligibility)
        raise LookbackError(
            f"Nobody is eligible as of {stamp:%Y-%m-%d}: {reasons} Load newer events, or build with an earlier --as-of."
        )
    return scores.assign(as_of=stamp)


def _require_features(model: SavedModel, history: History) -> None:
    card, present = model.card, {history.entity, *history.features}
    if missing := [name for name in (card.entity, *card.features) if name not in present]:
        more = f" and {len(missing) - TOP} more" if len(missing) > TOP else ""
        raise LookbackError(
            f"{card.name} needs columns that {card.view} no longer has: {', '.join(missing[:TOP])}{more}. "
            "Train the model again, or put them back and run `lookback build`."
        )


def _scored(model: SavedModel, workspace: Workspace, entities: pd.DataFrame) -> Iterator[pd.DataFrame]:
    card = model.card
    for start in range(0, len(entities), ENTITIES_AT_ONCE):
        rows = retrieve_features(workspace, entities.iloc[start : start + ENTITIES_AT_ONCE], card.view, card.features)
        matrix = feature_matrix(rows, card.features)
        eligible = model.eligible(matrix)
        scores = model.predict(matrix[eligible])
        advice = model.advise(matrix[eligible], scores["probability"])
        if (reasons := advice.pop("reasons", None)) is not None:
            advice |= {
                f"reason_{i + 1}": [each[i] if i < len(each) else None for each in reasons] for i in range(REASONS)
            }
        yield pd.DataFrame({card.entity: rows[card.entity].to_numpy()[eligible], **scores, **advice})
