"""The commands that choose saved models and score with them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lookback.cli.imports import import_feast_unchecked
from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()


@app.command()
def score(
    model: Annotated[str, Argument(help="A saved model, such as a task's.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the list: a .csv or .parquet file.")],
    on: Annotated[
        str | None, Option(metavar="FILE|DATASET", help="For the model transfer: the customers to rank.")
    ] = None,
    reasons: Annotated[
        bool | None, Option("--reasons/--no-reasons", help="Whether each score has its three main reasons.")
    ] = None,
    distributed: Annotated[bool, Option("--distributed", help="Retrieve and score on the engine's executors.")] = False,
) -> None:
    """Rank all eligible entities as of the latest closed period."""
    import_feast_unchecked()
    from lookback.scoring import batch

    top = batch.score(Workspace.find(), model, out, on, reasons=reasons, distributed=distributed)
    if len(top):
        shown = top.drop(columns=["decile", "as_of", "reason_1", "reason_2", "reason_3"], errors="ignore")
        lines = shown.to_string(index=False, float_format="{:,.3f}".format).splitlines()
        main_reasons = ["main reason", *top["reason_1"].fillna("")] if "reason_1" in top else [""] * len(lines)
        console.print(
            "\n".join(f"{line}  {reason}".rstrip() for line, reason in zip(lines, main_reasons, strict=False))
        )
    console.print(f"The whole list is in {out}.")


@app.command()
def models(model: Annotated[str | None, Argument(help="By default, all.")] = None) -> None:
    """Show the versions of saved models side by side: which is in use, and how each did in its test."""
    import_feast_unchecked()
    from lookback.audit import history

    console.print("\n".join(history.lines(Workspace.find(), model)))


@app.command()
def promote(
    model: Annotated[str, Argument(help="A saved model.")],
    version: Annotated[int | None, Option(metavar="N", help="By default, the latest.")] = None,
) -> None:
    """Put a version to use, also one that training kept as a candidate. A running server follows."""
    from lookback.modelling import versions

    console.print(f"{model} is now at version {versions.promote(Workspace.find(), model, version)}.")


@app.command()
def rollback(
    model: Annotated[str, Argument(help="A saved model.")],
    to: Annotated[int | None, Option(metavar="VERSION", help="By default, the last earlier one in use.")] = None,
) -> None:
    """Put an earlier version of a model to use. A running server follows."""
    from lookback.modelling import versions

    console.print(f"{model} is now at version {versions.roll_back(Workspace.find(), model, to)}.")


@app.command()
def serve(
    port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs LOOKBACK_API_KEY.")] = "127.0.0.1",
) -> None:
    """Answer POST /score/MODEL from the online store. The engine need not run."""
    import_feast_unchecked()
    from lookback.scoring import server

    server.serve(Workspace.find(), host, port)
