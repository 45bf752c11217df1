"""The commands that say how a workspace stands."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Option, Typer

from lookback.errors import LookbackError, plural
from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()

JsonOption = Annotated[bool, Option("--json", help="Print one JSON object, for a scheduler or a script.")]


class Check(StrEnum):
    LEAKAGE = "leakage"
    ONLINE = "online"
    DRIFT = "drift"


@app.command()
def status(as_json: JsonOption = False) -> None:
    """Show the sources, the tables, what is online, the tasks and the models. It does not start the engine."""
    from lookback.audit import status, status_text

    record = status.of(Workspace.find())
    console.print(_as_json(record) if as_json else "\n".join(status_text.lines(record)))


@app.command()
def audit(
    only: Annotated[list[Check] | None, Option(help="Run this check alone. Can be repeated.")] = None,
    view: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this feature model or task. Can be repeated.")
    ] = None,
    cuts: Annotated[int, Option(min=1, max=20, help="The past stamps at which to cut the sources off.")] = 3,
    as_json: JsonOption = False,
) -> None:
    """Look for leaks, for online values that differ from offline ones, and for drift. A fault gives exit code 1."""
    from lookback.audit import report

    audited = report.audit(Workspace.find(), [*map(str, only or Check)], view or (), cuts)
    lines = [f"{finding.verdict:<8}{finding.text}" for finding in audited.findings]
    console.print(
        _as_json(audited.record) if as_json else "\n".join([*lines, audited.headline, f"Report: {audited.page}"])
    )
    if audited.faults:
        raise LookbackError(f"The audit found {plural(audited.faults, 'fault')}.")


def _as_json(record: dict[str, Any]) -> str:
    import orjson

    return orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode()
