"""The commands that take data from files to the feature store."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from lookback.periods import Grain
from lookback.progress import console
from lookback.workspace import Workspace

app = Typer()


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


DateOrderOption = Annotated[DateOrder | None, Option(help="How to read 03/04/2020, if the file leaves it open.")]
DecimalOption = Annotated[DecimalMark | None, Option(help="The mark before decimals, if the file leaves it open.")]
EncodingOption = Annotated[str | None, Option(help="For text that is not UTF-8, UTF-16 or Windows-1252.")]


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Lay out a new workspace. All other commands act on the workspace that they run in."""
    from lookback import scaffold

    console.print(f"Made the workspace {scaffold.init(folder).root}. Change into it, then run `lookback add --help`.")


@app.command()
def load(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files, or folders of them.")],
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Load the files of a dataset that a study knows, as its publisher ships them."""
    from lookback.loading import datasets
    from lookback.loading.columns import Spelling

    for table in datasets.load(Workspace.find(), paths, Spelling(encoding, date_order, decimal)):
        console.print(table.summary())
    console.print("Next: lookback build")


@app.command()
def add(
    file: Annotated[Path, Argument(help="A CSV or Parquet file with a row for each order line or event.")],
    name: Annotated[str, Option(help="What to call it: the features will be NAME_features.")],
    entity: Annotated[str, Option(metavar="COL", help="The column that says who: the customer's id.")],
    time: Annotated[str, Option(metavar="COL", help="The column that says when.")],
    amount: Annotated[
        str | None, Option(metavar="EXPR", help="The money: a column, or arithmetic such as 'Quantity * Price'.")
    ] = None,
    quantity: Annotated[str | None, Option(metavar="COL", help="The number of units.")] = None,
    order: Annotated[str | None, Option(metavar="COL", help="The order's id. Without it a row is an order.")] = None,
    split_by: Annotated[
        list[str] | None, Option(metavar="COL", help="A category to split sales by. Can be repeated.")
    ] = None,
    kind: Annotated[str | None, Option(metavar="COL", help="The kind of event. Each gets daily rates.")] = None,
    cancelled: Annotated[
        str | None, Option(metavar="KIND", help="The kind that ends a subscription, for `lookback train churn`.")
    ] = None,
    grain: Annotated[Grain, Option(help="The period that a row of features covers.")] = Grain.WEEK,
    month_ends_only: Annotated[
        bool, Option("--month-ends-only", help="Keep only month-end history and the latest period.")
    ] = False,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    replace: Annotated[bool, Option("--replace", help="Replace the data and the dbt models of this name.")] = False,
) -> None:
    """Load your own events, and write a short dbt model of their features for you to edit."""
    from lookback.loading import add as adding
    from lookback.loading.columns import Spelling
    from lookback.loading.events import Events

    workspace = Workspace.find()
    events = Events(
        name, entity, time, amount, quantity, order, tuple(split_by or ()), grain, month_ends_only, kind, cancelled
    )
    added = adding.add(workspace, file, events, Spelling(encoding, date_order, decimal), replace=replace)
    console.print(added.summary())
    console.print(f"Wrote {added.model.relative_to(workspace.root)}, which is yours to edit.\nNext: lookback build")


@app.command()
def build(
    as_of: Annotated[
        datetime | None,
        Option(
            formats=["%Y-%m-%d"],
            metavar="DATE",
            help="The data is complete before this date. By default, through the last day in the data.",
        ),
    ] = None,
    force: Annotated[bool, Option("--force", help="Build even if nothing has changed.")] = False,
) -> None:
    """Build and test the dbt models, register them with Feast and put the latest period online."""
    from lookback import building

    for view in building.build(Workspace.find(), as_of.date() if as_of else None, force=force):
        console.print(view.summary())
