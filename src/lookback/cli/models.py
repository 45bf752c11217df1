"""The commands that train models and score with them."""

import runpy
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from lookback.errors import LookbackError
from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()


@app.command(context_settings={"allow_extra_args": True, "allow_interspersed_args": False})
def train(context: Context, study: Annotated[str, Argument(help="A script of training/, such as propensity.")]) -> None:
    """Run a study, and write its report and model. `lookback train STUDY --help` lists its options."""
    from lookback.workspace import shipped

    workspace = Workspace.find()
    shipped.update(workspace)
    scripts = {path.stem: path for path in sorted(workspace.training.glob("*.py"))}
    if study not in scripts:
        raise LookbackError(f"There is no study {study!r} in training/. Choose from: {', '.join(scripts)}.")
    sys.argv = [str(scripts[study]), *context.args]
    runpy.run_path(str(scripts[study]), run_name="__main__")


@app.command()
def score(
    model: Annotated[str, Argument(help="A saved model, such as propensity_orders.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the list: a .csv or .parquet file.")],
    on: Annotated[
        str | None, Option(metavar="FILE|DATASET", help="For the model transfer: the customers to rank.")
    ] = None,
) -> None:
    """Rank all eligible entities as of the latest closed period."""
    from lookback.scoring import batch

    top = batch.score(Workspace.find(), model, out, on)
    if len(top):
        shown = top.drop(columns=["reason_2", "reason_3"], errors="ignore")
        console.print(shown.to_string(index=False, float_format="{:,.3f}".format))
    console.print(f"The whole list is in {out}.")


@app.command()
def rollback(
    model: Annotated[str, Argument(help="A saved model.")],
    to: Annotated[int | None, Option(metavar="VERSION", help="By default, the one before that in use.")] = None,
) -> None:
    """Put an earlier version of a model to use. A running server follows."""
    from lookback.modelling import versions

    console.print(f"{model} is now at version {versions.roll_back(Workspace.find(), model, to)}.")


@app.command()
def serve(
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs LOOKBACK_API_KEY.")] = "127.0.0.1",
) -> None:
    """Answer POST /score/MODEL from the online store. The engine need not run."""
    from lookback.scoring import server

    server.serve(Workspace.find(), host, port)
