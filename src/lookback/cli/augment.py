"""`lookback augment`."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()


class FileFormat(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    JSON = "json"


class Mode(StrEnum):
    ERROR = "error"
    OVERWRITE = "overwrite"
    APPEND = "append"
    IGNORE = "ignore"


@app.command()
def augment(
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write them as files in this folder.")] = None,
    factor: Annotated[int, Option(min=1, max=100_000, help="The replicas of each customer.")] = 1,
    as_of: Annotated[
        datetime, Option(formats=["%Y-%m-%d"], metavar="DATE", help="The last day of the billing events.")
    ] = datetime(2019, 12, 31),
    decimal: Annotated[bool, Option("--decimal/--double", help="The type of money.")] = True,
    file_format: Annotated[FileFormat, Option("--format", help="The format of the files.")] = FileFormat.PARQUET,
    prefix: Annotated[str, Option(help="For the name of each table.")] = "",
    mode: Annotated[Mode, Option(help="What to do where a table exists.")] = Mode.ERROR,
) -> None:
    """Split IBM's Telco customers into five normalized tables, with synthetic billing events."""
    from lookback.studies import telco

    output = telco.Output(out, file_format.value, prefix, mode.value) if out else None
    options = telco.Options(factor, str(as_of.date()), decimal)
    for table, customers in telco.augment(Workspace.find(), options, output).items():
        console.print(f"{table:<28}{customers:>12,} customers")
    console.print(f"Their dates are synthetic.{f' The files are in {out}.' if out else ''}")
    console.print("Next: lookback train churn --on telco")
