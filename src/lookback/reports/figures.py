"""The figures that reports share. In a comparison, the first series is the model and stands out."""

import io
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from lookback.modelling.metrics import RankingQuality
from lookback.modelling.ranking import Ranking
from lookback.modelling.splits import Horizon

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
ALERT, GREY = "#d55e00", "#9aa3ab"
HALF_PAGE, WHOLE_PAGE = 4.8, 9.8  # inches
DOTS_PER_INCH = 160
GRID = np.linspace(0, 1, 201)

styled = matplotlib.rc_context(
    {
        "text.parse_math": False,  # a user's "$" is a dollar sign
        "font.size": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#eceff1",
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
    }
)


@styled
def rendered(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    """Its file in each format. Tick labels are made only now, so the style must hold here too."""
    if len(formats) > 1:
        figure.draw_without_rendering()
        figure.set_layout_engine("none")  # or each format would lay it out again
    files = {}
    for file_format in formats:
        file = io.BytesIO()
        figure.savefig(file, format=file_format, dpi=DOTS_PER_INCH)
        files[file_format] = file.getvalue()
    return files


@styled
def roc(scorers: Mapping[str, RankingQuality], positives: str, negatives: str) -> Figure:
    figure, axes = _unit_square(f"Share of {negatives} picked", f"Share of {positives} picked")
    _curves(axes, scorers, Ranking.roc_curve, chance=(0, 1))
    return figure


@styled
def precision_recall(scorers: Mapping[str, RankingQuality], positives: str) -> Figure:
    figure, axes = _unit_square(f"Share of {positives} picked (recall)", f"{positives.capitalize()} among the picked")
    rate = float(np.mean([ranking.precision[-1] for ranking in next(iter(scorers.values())).rankings]))
    _curves(axes, scorers, Ranking.pr_curve, chance=(rate, rate))
    return figure


@styled
def gains(scorers: Mapping[str, RankingQuality], positives: str) -> Figure:
    figure, axes = _unit_square("Share of the list, from the top", f"Share of {positives} reached")
    _curves(axes, scorers, Ranking.gains, chance=(0, 1))
    return figure


@styled
def calibration(bins: pd.DataFrame) -> Figure:
    """`bins` is what `metrics.reliability` returns."""
    figure, axes = _unit_square("Predicted probability", "Observed rate")
    axes.plot(bins["predicted"], bins["observed"], "o-", color=COLOURS[0], linewidth=2, label="Model", zorder=3)
    axes.plot((0, 1), (0, 1), ":", color=GREY, label="Exactly right")
    top = min(1.01, 1.15 * bins[["predicted", "observed"]].max(axis=None))
    axes.set(xlim=(0, top), ylim=(0, top))
    axes.legend(loc="lower right")
    return figure


@styled
def profit(profits: np.ndarray, chosen_share: float) -> Figure:
    """`profits` are those of taking each share of GRID from the top of the list."""
    figure = Figure(figsize=(HALF_PAGE, 3.9))
    axes = figure.subplots()
    axes.plot(GRID, profits, color=COLOURS[0], linewidth=2)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.axvline(chosen_share, color=ALERT, linestyle=":", label="Where the advice stops", zorder=1)
    axes.set(xlabel="Share of the list, from the top", ylabel="Profit against doing nothing", xlim=(-0.01, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.legend(loc="lower right", frameon=True, edgecolor="white")
    return figure


@styled
def importances(shares: pd.Series, most: int = 15) -> Figure:
    top = shares[shares > 0].nlargest(most)[::-1]
    figure = Figure(figsize=(WHOLE_PAGE, 0.8 + 0.22 * len(top)))
    axes = figure.subplots()
    axes.bar_label(axes.barh(range(len(top)), top, tick_label=top.index, color=COLOURS[0]), fmt="{:.1%}", padding=3)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("Share of the model's weight")
    axes.margins(y=0.02)
    axes.grid(False, axis="y")
    return figure


@styled
def timeline(
    parts: Mapping[str, Sequence[datetime]],
    horizon: Horizon,
    events_per_day: pd.Series,
    holes: Sequence[tuple[datetime, datetime]],
) -> Figure:
    """Each part's reference dates and their horizons, under the volume of the input if that is known."""
    figure = Figure(figsize=(WHOLE_PAGE, 3.4 if len(events_per_day) else 1.7))
    if len(events_per_day):
        above, axes = figure.subplots(2, sharex=True, height_ratios=(1.1, 1))
        _volume(above, events_per_day, holes)
    else:
        axes = figure.subplots()
    for row, (stamps, colour) in enumerate(zip(parts.values(), COLOURS, strict=False)):
        starts, ends = date2num(stamps), date2num([horizon.end(stamp) for stamp in stamps])
        axes.barh(row, ends - starts, left=starts, height=0.5, color=colour, alpha=0.35)
        axes.plot(starts, [row] * len(starts), "o", color=colour, markersize=5)
    axes.set_yticks(range(len(parts)), list(parts))
    axes.set_ylim(len(parts) - 0.5, -0.5)
    axes.use_sticky_edges = False
    axes.margins(x=0.01)
    axes.grid(False, axis="y")
    date_axis(axes)
    return figure


def date_axis(axes: Axes) -> None:
    locator = AutoDateLocator()
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(
        ConciseDateFormatter(
            locator,
            formats=["%Y", "%b\n%Y", "%d %b", *["%H:%M"] * 3],
            zero_formats=["", "%b\n%Y", "%d %b", *["%d %b"] * 3],
            show_offset=False,
        )
    )


@styled
def volume(events_per_day: pd.Series, holes: Sequence[tuple[datetime, datetime]]) -> Figure:
    figure = Figure(figsize=(WHOLE_PAGE, 2))
    axes = figure.subplots()
    _volume(axes, events_per_day, holes)
    date_axis(axes)
    return figure


def _volume(axes: Axes, events_per_day: pd.Series, holes: Sequence[tuple[datetime, datetime]]) -> None:
    days = date2num(events_per_day.index)
    axes.fill_between(days, events_per_day, step="post", color=GREY, linewidth=0)
    for index, (first, last) in enumerate(holes):
        label = None if index else "No events"
        axes.axvspan(date2num(first), date2num(last) + 1, color=ALERT, alpha=0.25, linewidth=0, label=label)
    if holes:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    axes.set(ylabel=str(events_per_day.name), ylim=(0, None))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))


def _unit_square(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(HALF_PAGE, 3.9))
    figure.set_layout_engine("none")  # working the margins out would double its time
    axes = figure.add_axes((0.145, 0.125, 0.81, 0.855))
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, 1), ylim=(0, 1.01))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _curves(
    axes: Axes,
    scorers: Mapping[str, RankingQuality],
    curve: Callable[[Ranking, np.ndarray], np.ndarray],
    chance: tuple[float, float],
) -> None:
    """Each line is the mean of its dates' curves, as each figure in the tables is."""
    for index, (name, quality) in enumerate(scorers.items()):
        mean = np.mean([curve(ranking, GRID) for ranking in quality.rankings], axis=0)
        width, layer = (1.1, 2) if index else (2.2, 3)
        axes.plot(GRID, mean, color=COLOURS[index % len(COLOURS)], linewidth=width, zorder=layer, label=name)
    axes.plot((0, 1), chance, ":", color=GREY, label="Random order")
    axes.legend()
