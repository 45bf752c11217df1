"""The command that makes a source."""

import re
import shlex
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer, confirm

from lookback.cli.file_options import (
    ColumnsOption,
    DateOrderOption,
    DecimalOption,
    EncodingOption,
    ForceOption,
    KeepRepeatsOption,
    SheetOption,
    column_names,
)
from lookback.errors import LookbackError
from lookback.progress import console
from lookback.warehouse.periods import Grain
from lookback.workspace import Workspace

if TYPE_CHECKING:
    from lookback.loading.events import Events

app = Typer()

OPTIONS_OF_EVENTS = (
    "time", "amount", "amount_per", "where", "quantity", "order", "split_by", "measure", "kind", "cancelled", "ended",
    "started", "product", "totals", "count_units", "attribute", "row_key", "in_place", "grain", "month_ends_only",
    "keep_repeats",
)  # fmt: skip


class AmountPer(StrEnum):
    ORDER = "order"
    LINE = "line"


@app.command()
def add(
    context: Context,
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...",
            help="Files, folders, globs, -, a lake table, or the URL of a database or of S3.",
        ),
    ],
    name: Annotated[str, Option(help="What to call it: the features will be NAME_features.")],
    entity: Annotated[str, Option(metavar="COL", help="The column that says who: the customer's id.")] = "",
    static: Annotated[
        bool,
        Option("--static", help="A row is an entity, and every column a feature. Without --entity, rows are numbered."),
    ] = False,
    time: Annotated[
        str, Option(metavar="COL", help="The column that says when, or several: 'Date + Time + Time Zone'.")
    ] = "",
    amount: Annotated[
        str | None, Option(metavar="EXPR", help="The money: a column, or arithmetic such as 'Quantity * Price'.")
    ] = None,
    amount_per: Annotated[
        AmountPer | None, Option(help="Whether the amount is each line's own, or its order's total on every line.")
    ] = None,
    where: Annotated[
        str | None, Option(metavar="SQL", help="The rows that count, such as \"Status != 'failed'\". All are stored.")
    ] = None,
    quantity: Annotated[str | None, Option(metavar="COL", help="The number of units.")] = None,
    order: Annotated[str | None, Option(metavar="COL", help="The order's id. Without it a row is an order.")] = None,
    split_by: Annotated[
        list[str] | None, Option(metavar="COL", help="A category to split sales by. Can be repeated.")
    ] = None,
    measure: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]EXPR",
            help="A further number or condition, for its sum, mean and more in each window. Can be repeated.",
        ),
    ] = None,
    join: Annotated[
        list[str] | None,
        Option(metavar="FILE:KEY[=ITS_KEY]", help="A file to look more columns up in. Can be repeated."),
    ] = None,
    kind: Annotated[str | None, Option(metavar="COL", help="The kind of event. Each gets daily rates.")] = None,
    cancelled: Annotated[
        str | None, Option(metavar="KIND", help="The kind that cancels a subscription, for `lookback train churn`.")
    ] = None,
    ended: Annotated[
        list[str] | None, Option(metavar="KIND", help="A kind that ends one without cancelling. Can be repeated.")
    ] = None,
    started: Annotated[
        list[str] | None, Option(metavar="KIND", help="A kind that starts one again. Can be repeated.")
    ] = None,
    product: Annotated[str | None, Option(metavar="COL", help="What was sold, for `lookback train fad`.")] = None,
    totals: Annotated[
        bool, Option("--totals", help="For fads: a row is a product's --quantity in a day or week, with no buyers.")
    ] = False,
    count_units: Annotated[
        bool, Option("--count-units", help="For fads: add up --quantity, where otherwise a row is one sale.")
    ] = False,
    attribute: Annotated[
        list[str] | None, Option(metavar="COL", help="A category of the product. Can be repeated.")
    ] = None,
    row_key: Annotated[
        list[str] | None,
        Option(metavar="COL", help="What tells rows apart, so that exports may overlap. Can be repeated."),
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Where the business day ends, such as Europe/Berlin. By default UTC.")
    ] = None,
    table: Annotated[str | None, Option(metavar="[SCHEMA.]NAME", help="With a database's URL: what to load.")] = None,
    query: Annotated[str | None, Option(metavar="SQL", help="Or a query in the database's own SQL.")] = None,
    cursor: Annotated[
        str | None, Option(metavar="COL", help="What shows a database's rows to be new or changed, such as updated_at.")
    ] = None,
    look_back: Annotated[
        str | None, Option(metavar="SPAN", help="How far behind the cursor's latest value to fetch. By default 7d.")
    ] = None,
    in_place: Annotated[
        bool, Option("--in-place", help="FILE is a Spark table or a Parquet path, to be read where it lies.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", help="Accept the proposed columns if --entity or --time is left out.")
    ] = False,
    grain: Annotated[
        Grain | None, Option(help="The unit of the windows, by default week. There is a row for every day.")
    ] = None,
    month_ends_only: Annotated[
        bool, Option("--month-ends-only", help="Keep only month-end history and the latest day.")
    ] = False,
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    columns: ColumnsOption = None,
    keep_repeats: KeepRepeatsOption = False,
    force: ForceOption = False,
    replace: Annotated[bool, Option("--replace", help="Replace the data and the dbt models of this name.")] = False,
) -> None:
    """Load your own events or entities, and write a short dbt model of their features for you to edit."""
    from lookback.loading import add as adding
    from lookback.loading import feeds
    from lookback.loading import static as static_sources
    from lookback.loading.events import Events
    from lookback.loading.storage import overlap
    from lookback.loading.values.columns import Spelling
    from lookback.warehouse import completeness

    workspace = Workspace.find()
    if totals and not static and (entity or order or not (product and time and quantity)):
        raise LookbackError("--totals needs --product, --time and --quantity, and takes no --entity or --order.")
    events = Events(
        name=name,
        entity=str(product) if totals else entity,
        time=time,
        amount=amount,
        quantity=quantity,
        order=order,
        split_by=tuple(split_by or ()),
        grain=grain or Grain.WEEK,
        month_ends_only=month_ends_only,
        kind=kind,
        cancelled=cancelled,
        ended=tuple(ended or ()),
        started=tuple(started or ()),
        product=product,
        totals=totals,
        count_units=count_units,
        attributes=tuple(attribute or ()),
        row_key=tuple(row_key or ()),
        where=where,
        amount_per=amount_per,
        joins=tuple(join or ()),
        measures=tuple(measure or ()),
    )
    spelling = Spelling(encoding, date_order, decimal, timezone=timezone, sheet=sheet, columns=column_names(columns))
    selection = feeds.Selection(table, query, cursor, look_back)
    if static:
        _refuse_options_of_events(context)
        entities = static_sources.Table(name, entity or None, events.joins)
        added = static_sources.add(workspace, files, entities, spelling, overwrite=replace, selection=selection)
    else:
        added = adding.add(
            workspace,
            files,
            events,
            spelling,
            lambda found: _confirm(found, yes),
            in_place=in_place,
            overwrite=replace,
            overrides=overlap.Overrides(keep_repeats, force),
            selection=selection,
        )
    console.print("\n".join([added.summary(), *completeness.lines(workspace, [name])]))
    console.print(f"Wrote {added.model.relative_to(workspace.root)}, which is yours to edit.\nNext: lookback build")


def _refuse_options_of_events(context: Context) -> None:
    given = [f"--{name.replace('_', '-')}" for name in OPTIONS_OF_EVENTS if context.params[name]]
    if given:
        raise LookbackError(
            f"--static keeps every row and every column as it is, so it takes no {', '.join(given)}. "
            "Leave out those options, or leave out --static if the rows are events."
        )


def _confirm(proposed: "Events", yes: bool) -> None:
    fields = ("entity", "time", "amount", "amount_per", "quantity", "order", "where")
    values = [(field.replace("_", "-"), getattr(proposed, field)) for field in fields]
    values += [("row-key", column) for column in proposed.row_key]
    options = " ".join(f"--{option} {_for_the_shell(value)}" for option, value in values if value)
    console.print(f"The columns seem to be: {options}")
    if not (yes or (sys.stdin.isatty() and confirm("Use them?"))):
        raise LookbackError("Nothing was loaded. Pass --yes to use those columns, or name your own.")


def _for_the_shell(text: str) -> str:
    """SQL is full of single quotes, and reads better between double ones."""
    if "'" in text and "!" not in text:
        return '"' + re.sub(r'["$`\\]', r"\\\g<0>", text) + '"'
    return shlex.quote(text)
