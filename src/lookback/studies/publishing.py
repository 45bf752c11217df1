"""Putting a study's report and model in place together."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lookback.files import replacing
from lookback.modelling.saved import SavedModel
from lookback.workspace import Workspace


@contextmanager
def publishing(workspace: Workspace, name: str, model: SavedModel | None) -> Iterator[tuple[Path, Path]]:
    """Yield a path to write the report's folder at, and where its page will be.

    Neither the report nor the model replaces its forerunner until both are written.
    """
    with ExitStack() as stack:
        yield stack.enter_context(replacing(workspace.reports / name)), workspace.reports / name / "report.html"
        if model:
            model.write(stack.enter_context(replacing(workspace.models / name)))
