"""Figures of predicted numbers, and of results over time."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from lookback.reports.figures import COLOURS, HALF_PAGE, WHOLE_PAGE, date_axis, styled


@styled
def by_decile(deciles: pd.DataFrame, quantity: str) -> Figure:
    figure = Figure(figsize=(HALF_PAGE, 3.9))
    axes = figure.subplots()
    for shift, column, label, colour in ((-0.2, "predicted_mean", "Predicted", 0), (0.2, "observed_mean", "Actual", 1)):
        axes.bar(deciles["decile"] + shift, deciles[column], width=0.4, color=COLOURS[colour], label=label)
    axes.set(xlabel="Tenth of the list, from the top", ylabel=f"Mean of {quantity[:40]}", xticks=np.arange(1, 11))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.grid(False, axis="x")
    axes.legend()
    return figure


@styled
def over_time(by_date: pd.DataFrame, label: str) -> Figure:
    """A line for each column. The first is the model's."""
    figure = Figure(figsize=(WHOLE_PAGE, 3.4))
    axes = figure.subplots()
    for index, (name, values) in enumerate(by_date.items()):
        width, layer = (1.1, 2) if index else (2.2, 3)
        colour = COLOURS[index % len(COLOURS)]
        axes.plot(pd.to_datetime(by_date.index), values, "o-", color=colour, linewidth=width, zorder=layer, label=name)
    axes.set_ylabel(label)
    date_axis(axes)
    figure.legend(loc="outside right upper")
    return figure
