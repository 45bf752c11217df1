"""Figures that set named things side by side. With no value to draw, there is no figure."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lookback.reports.figures import COLOURS, GREY, WHOLE_PAGE, styled


@styled
def bars(
    table: pd.DataFrame, label: str, *, reference: float | None = None, notes: Sequence[str] = (), log: bool = False
) -> Figure | None:
    """A group for each row and a colour for each column. A bar ends in its value, or in its note."""
    if table.isna().all(axis=None):
        return None
    count = len(table.columns)
    figure = Figure(figsize=(WHOLE_PAGE, 0.9 + len(table) * (0.14 + 0.15 * count)))
    axes = figure.subplots()
    for i, (name, values) in enumerate(table.items()):
        places = np.arange(len(table)) + (i - (count - 1) / 2) * 0.8 / count
        drawn = axes.barh(places, values, 0.8 / count, color=COLOURS[i % len(COLOURS)], label=str(name), log=log)
        axes.bar_label(drawn, notes or [f"{value:.3f}" for value in values], padding=3, fontsize=8)
    _frame(axes, table.index, label, reference)
    axes.margins(x=0.3 if notes else 0.08)
    if log:
        axes.set_xlim(left=10 ** np.floor(np.log10(table.min(axis=None)) - 0.3))
    elif count > 1:
        figure.legend(loc="outside upper right", ncols=count)
    return figure


@styled
def dumbbells(panels: Mapping[str, pd.DataFrame], label: str, *, reference: float | None = None) -> Figure | None:
    """A panel for each table. A row's two columns are the ends of a line."""
    if not panels:
        return None
    figure = Figure(figsize=(WHOLE_PAGE, 1.3 + 0.32 * max(map(len, panels.values()))))
    row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, table) in zip(row, panels.items(), strict=True):
        places = np.arange(len(table))
        axes.hlines(places, table.iloc[:, 0], table.iloc[:, 1], color=GREY)
        for colour, (name, values) in zip(COLOURS, table.items(), strict=False):
            axes.plot(values, places, "o", color=colour, label=name)
        axes.set_title(title, fontsize=10)
        _frame(axes, table.index, label, reference)
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _frame(axes: Axes, names: pd.Index, label: str, reference: float | None) -> None:
    axes.set_yticks(range(len(names)), list(map(str, names)))
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    axes.grid(False, axis="y")
    if reference is not None:
        axes.axvline(reference, color="#56636e", linestyle=":", linewidth=1)
