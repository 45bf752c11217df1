"""From entities' features to their rows of a list, in this process or on an executor. Nothing here imports Feast."""

from functools import lru_cache
from pathlib import Path

import pandas as pd
import pyarrow as pa

from lookback.modelling.reasons import as_columns
from lookback.modelling.saved import SavedModel


def scored(
    model: SavedModel, frame: pd.DataFrame, as_of: pd.Timestamp | None = None, *, reasons: bool = False
) -> pd.DataFrame:
    """The eligible rows' keys, scores, advice and reasons."""
    card = model.card
    matrix = card.encoding.of_frame(frame)
    eligible = model.eligible(matrix)
    matrix, scores = matrix[eligible], model.predict(matrix[eligible])
    table = pd.DataFrame({card.entity: pd.array(frame[card.entity].to_numpy()[eligible], dtype="string"), **scores})
    if (actions := model.actions(scores[model.score_name])) is not None:
        table["action"] = pd.array(actions, dtype="string")
    table["as_of"] = pd.Series(as_of, index=table.index, dtype="datetime64[us, UTC]")
    if reasons:
        for name, texts in as_columns(model.reasons(matrix)).items():
            table[name] = pd.array(texts, dtype="string")
    return table


def scored_batch(file: Path, as_of: pd.Timestamp | None, reasons: bool, batch: pa.RecordBatch) -> pa.Table:
    """For an executor, which reads the model from a file that never changes."""
    return pa.Table.from_pandas(scored(_model(file), batch.to_pandas(), as_of, reasons=reasons), preserve_index=False)


@lru_cache(maxsize=1)
def _model(file: Path) -> SavedModel:
    return SavedModel.read(file, file.stem)
