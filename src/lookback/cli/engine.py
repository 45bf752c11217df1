"""`lookback engine`."""

import typer

from lookback.progress import console
from lookback.workspace import Workspace

app = typer.Typer(help="The workspace's Spark process. Commands that need it start it.", no_args_is_help=True)


@app.command()
def start() -> None:
    """Start the engine, so that plain dbt commands find it."""
    from lookback import engine

    engine.start(Workspace.find())
    status()


@app.command()
def stop() -> None:
    """Stop the engine. Tables, the online store and models stay."""
    from lookback import engine

    console.print("The engine has stopped." if engine.stop(Workspace.find()) else "The engine was not running.")


@app.command()
def status() -> None:
    """Say where the engine listens. The exit code is 1 if it is not running."""
    from lookback.engine import process

    workspace = Workspace.find()
    engine = process.running(workspace)
    if engine is None:
        console.print("The engine is not running. Start it with `lookback engine start`.")
        raise typer.Exit(1)
    console.print(f"The engine is running as process {engine.pid}.")
    console.print(f"  Thrift         127.0.0.1:{engine.thrift_port}")
    console.print(f"  Spark Connect  127.0.0.1:{engine.connect_port}")
    console.print(f"  Log            {process.log_path(workspace)}")
