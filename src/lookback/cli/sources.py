"""The command that says how far one source is complete."""

from datetime import datetime
from typing import Annotated

from typer import Argument, Option, Typer

from lookback.errors import LookbackError
from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()


@app.command()
def complete(
    source: Annotated[str, Argument(help="A source, as `lookback status` names it.")],
    before: Annotated[
        datetime | None, Option(formats=["%Y-%m-%d"], metavar="DATE", help="It has every event before this date.")
    ] = None,
    auto: Annotated[bool, Option("--auto", help="Judge by its rows again.")] = False,
) -> None:
    """Say how far one source is complete. That holds for later builds, until newer rows pass the date."""
    from lookback import engine
    from lookback.warehouse import completeness
    from lookback.workspace.files import locked

    if bool(before) == auto:
        raise LookbackError("Pass either --before DATE or --auto.")
    workspace = Workspace.find()
    with locked(workspace.lock):
        completeness.state(workspace, source, before.date() if before else None)
        engine.tell_dbt(workspace)
    console.print("\n".join([*completeness.lines(workspace, [source]), "Next: lookback build"]))
