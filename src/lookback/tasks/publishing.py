"""Putting a report and a model in place together."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lookback.errors import LookbackError
from lookback.files import replacing
from lookback.modelling import versions
from lookback.modelling.card import Card
from lookback.modelling.reference import Reference
from lookback.modelling.rows import Rows
from lookback.modelling.saved import FILE, SavedModel, read_card
from lookback.workspace import Workspace

ROWS_OF_A_REFERENCE = 20_000
PARTS_OF_A_QUESTION = {
    "source": "the source",
    "predict": "the label",
    "within": "the horizon",
    "where": "who is asked about",
}


@contextmanager
def publishing(
    workspace: Workspace, name: str, model: SavedModel | None, learned_from: Rows | None = None
) -> Iterator[tuple[Path, Path]]:
    """Yield a path to write the report's folder at, and where its page will be.

    Neither the report nor the model replaces its forerunner until both are written.
    """
    if model and learned_from:
        rows = learned_from
        some = rows.about(ROWS_OF_A_REFERENCE).matrix
        scores = model.predict(some)[model.score_name]
        reference = Reference.of(rows.entities, rows.stamps.as_unit("us").asi8, rows.matrix, sample=some, scores=scores)
        model = replace(model, reference=reference).with_card(
            code={view: rows.code.get(view, "") for view in model.card.views}
        )
    with replacing(workspace.reports / name) as draft:
        yield draft, workspace.reports / name / "report.html"
        if model:
            versions.save(workspace, model)


def change_of_question(workspace: Workspace, name: str, question: Mapping[str, Any]) -> str | None:
    """A remark, if the model in use under this name answers another question."""
    try:
        live = read_card(workspace.models / name / FILE, name)
    except (FileNotFoundError, LookbackError):
        return None
    if not (changes := differences(live, question)):
        return None
    return (
        f"The question has changed since version {live.version}: {'; '.join(changes)}. Its scores now mean something "
        f"else. `lookback rollback {name} --to {live.version}` puts that version back."
    )


def differences(card: Card, question: Mapping[str, Any]) -> list[str]:
    """A model of format 1 tells only its horizon."""
    parameters = card.parameters
    earlier = card.question or (
        {"within": f"{parameters['horizon']}{parameters['grain'][0]}"} if "grain" in parameters else {}
    )
    changes = [
        f"{title} was {earlier[part] or 'not set'} and is {question[part] or 'not set'}"
        for part, title in PARTS_OF_A_QUESTION.items()
        if earlier.get(part, question[part]) != question[part]
    ]
    is_edited = earlier.get("code", question["code"]) != question["code"]
    return changes or (["the SQL behind the labels was edited"] if is_edited else [])
