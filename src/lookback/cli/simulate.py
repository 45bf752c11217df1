"""`lookback simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from lookback.progress import console

app = Typer(help="Write seeded, simulated files in a layout that `lookback load` knows.", no_args_is_help=True)

Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same files.")]


@app.command()
def retail(
    out: Out,
    customers: Annotated[int, Option(min=1, help="The number of customers.")] = 1000,
    weeks: Annotated[int, Option(min=1, max=1000, help="The length of the history.")] = 100,
    orders_per_year: Annotated[float, Option(min=0.1, help="The mean rate of a customer who is still buying.")] = 12,
    heavy_lines: Annotated[int, Option(min=0, help="Give customer 1 this many more order lines.")] = 0,
    churn: Annotated[bool, Option(help="With --no-churn nobody leaves, so sales hold up over many years.")] = True,
    seed: Seed = 0,
) -> None:
    """The order lines of a general store."""
    from lookback.simulate import retail

    lines = retail.write(out, retail.Shop(customers, weeks, orders_per_year, heavy_lines, seed, churn))
    console.print(f"Wrote {lines:,} simulated retail order lines to {out}.")


@app.command()
def churn(
    out: Out,
    customers: Annotated[int, Option(min=50, help="The number of customers in each dataset.")] = 2000,
    dataset: Annotated[list[str] | None, Option(metavar="NAME", help="Only this one. Can be repeated.")] = None,
    seed: Seed = 0,
) -> None:
    """The fifteen datasets of the transfer study."""
    from lookback.simulate import churn

    console.print(f"Wrote {churn.write(out, customers, seed, dataset or ())} simulated churn datasets to {out}.")


@app.command()
def sparkify(
    out: Out,
    users: Annotated[int, Option(min=1, max=500_000, help="The number of users.")] = 2000,
    days: Annotated[int, Option(min=1, max=1000, help="The length of the log.")] = 61,
    session_events: Annotated[float, Option(min=1, help="The mean length of a session.")] = 40,
    random_churn: Annotated[bool, Option("--random-churn", help="Let nothing in the log say who cancels.")] = False,
    seed: Seed = 0,
) -> None:
    """The page log of a music service, a file for each day."""
    from lookback.simulate import sparkify

    events = sparkify.write(out, sparkify.Service(users, days, session_events, random_churn, seed))
    console.print(f"Wrote {events:,} simulated Sparkify events to {out}.")


@app.command()
def fashion(
    out: Out,
    products: Annotated[int, Option(min=10, max=500_000, help="The number of products.")] = 3000,
    weeks: Annotated[int, Option(min=10, max=520, help="The length of the history.")] = 104,
    sales_each: Annotated[float, Option(min=1, max=10_000, help="The mean units sold of an article.")] = 300,
    seed: Seed = 0,
) -> None:
    """H&M's three files, with fads, staples, seasonal lines, slow burners and stockouts."""
    from lookback.simulate import fashion

    sold = fashion.write(out, fashion.Retailer(products, weeks, sales_each, seed))
    console.print(f"Wrote {sold:,} simulated fashion transactions to {out}.")
