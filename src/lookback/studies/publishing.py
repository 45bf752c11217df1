"""Putting a study's report and model in place together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from lookback.files import replacing
from lookback.modelling import versions
from lookback.modelling.reference import Reference
from lookback.modelling.rows import Rows
from lookback.modelling.saved import SavedModel
from lookback.workspace import Workspace


@contextmanager
def publishing(
    workspace: Workspace, name: str, model: SavedModel | None, learned_from: Rows | None = None
) -> Iterator[tuple[Path, Path]]:
    """Yield a path to write the report's folder at, and where its page will be.

    Neither the report nor the model replaces its forerunner until both are written.
    """
    if model and learned_from:
        rows = learned_from
        scores = model.predict(rows.matrix)["probability"]
        model = replace(
            model, reference=Reference.of(rows.entities, rows.stamps.as_unit("us").asi8, rows.matrix, scores)
        )
        model = model.with_card(code={view: rows.code.get(view, "") for view in model.card.views})
    with replacing(workspace.reports / name) as draft:
        yield draft, workspace.reports / name / "report.html"
        if model:
            versions.save(workspace, model)
