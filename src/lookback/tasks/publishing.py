"""Putting a report and a model in place together."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lookback.erasure.outputs import erase_from_outputs
from lookback.modelling import samples, versions
from lookback.modelling.card import Card
from lookback.modelling.reference import Reference
from lookback.modelling.rows import Rows
from lookback.modelling.samples import Samples
from lookback.modelling.saved import SavedModel
from lookback.tasks import tracking
from lookback.tasks.gate import Verdict
from lookback.workspace import Workspace
from lookback.workspace.files import replacing

ROWS_PER_REFERENCE = 20_000
PARTS_OF_A_QUESTION = {
    "source": "the source",
    "predict": "the label",
    "within": "the horizon",
    "where": "who is asked about",
}


@contextmanager
def publishing(
    workspace: Workspace,
    name: str,
    model: SavedModel | None,
    learned_from: Rows | None = None,
    verdict: Verdict | None = None,
) -> Iterator[tuple[Path, Path]]:
    """Yield a path to write the report's folder at, and where its page will be.

    Neither the report nor the model replaces its forerunner until both are written.
    """
    kept = Samples(test=verdict.predictions if verdict else None)
    if model and learned_from:
        some = learned_from.about(ROWS_PER_REFERENCE).matrix
        model = replace(model, reference=Reference.of(some, model.predict(some)[model.score_name]))
        model = model.with_card(code={view: learned_from.code.get(view, "") for view in model.card.views})
        kept = replace(kept, probes=samples.probes_of(learned_from, model.card.entity))
    if model and verdict:
        model = model.with_card(metrics=model.card.metrics | {"gate": verdict.record()})
    is_passed = verdict is None or verdict.passed
    with replacing(workspace.reports / name) as draft:
        yield draft, workspace.reports / name / "report.html"
        if model:
            model = model.with_card(version=versions.save(workspace, model, kept, use=is_passed))
    if model:
        erase_from_outputs(workspace, name)  # those who were forgotten while it was fitted
        tracking.log(workspace, model, workspace.reports / name, is_in_use=is_passed)


def change_of_question(workspace: Workspace, name: str, question: Mapping[str, Any]) -> str | None:
    """A remark, if the model in use under this name answers another question."""
    if (live := versions.card_in_use(workspace, name)) is None:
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
