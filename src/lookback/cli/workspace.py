"""The commands that lay out a workspace's files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR", help="The folder to make it in.")]) -> None:
    """Lay out a new workspace. All other commands act on the workspace that they run in."""
    from lookback.workspace import scaffold

    console.print(f"Made the workspace {scaffold.init(folder).root}. Change into it, then run `lookback add --help`.")


@app.command()
def eject(
    path: Annotated[Path, Argument(help="From the top of the workspace, such as training/propensity.py.")],
) -> None:
    """Copy a shipped script, file of macros or dataset's folder into the workspace, for you to edit."""
    from lookback.workspace import shipped

    shipped.eject(Workspace.find(), path.as_posix())
    console.print(f"{path} is yours to edit. Later versions of Lookback leave an edited file as it is.")
