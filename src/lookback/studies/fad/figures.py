"""The figures that only this study has."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from lookback.reports.figures import ALERT, COLOURS, GREY, HALF_PAGE, WHOLE_PAGE, styled
from lookback.studies.fad.explanations import Case
from lookback.studies.fad.labels import Labels

SHOWN = 12


def power_law(sales_by_rank: np.ndarray) -> tuple[float, float, float]:
    """The slope, intercept and R² of sales on rank, both in logarithms."""
    ranks, sales = np.log10(1 + np.arange(len(sales_by_rank))), np.log10(sales_by_rank)
    slope, intercept = np.polyfit(ranks, sales, 1)
    return float(slope), float(intercept), float(np.corrcoef(ranks, sales)[0, 1] ** 2)


@styled
def rank_sales(sales_by_rank: np.ndarray) -> Figure:
    figure, ranks = Figure(figsize=(WHOLE_PAGE, 3.2)), 1 + np.arange(len(sales_by_rank))
    axes, (slope, intercept, fit) = figure.subplots(), power_law(sales_by_rank)
    axes.loglog(ranks, sales_by_rank, color=COLOURS[0], linewidth=2)
    axes.loglog(ranks, 10**intercept * ranks**slope, ":", color=ALERT, label=f"Slope {slope:.2f}, R² {fit:.2f}")
    axes.set(xlabel="Rank of the product", ylabel="Sales")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.legend()
    return figure


@styled
def clusters(labels: Labels) -> Figure:
    figure = Figure(figsize=(WHOLE_PAGE, 3.6))
    above, below = figure.subplots(2, len(labels.centroids), sharex=True, sharey="row")
    for i, centroid in enumerate(labels.centroids):
        own, colour = labels.curves[labels.cluster == i], ALERT if i in labels.fad_clusters else COLOURS[0]
        above[i].plot(centroid, color=colour, linewidth=2)
        above[i].set_title(f"{'Fad shape' if i in labels.fad_clusters else 'Other'}: {len(own):,}", fontsize=10)
        if len(own):
            below[i].plot(own[:: 1 + len(own) // SHOWN].T, color=GREY, linewidth=0.5)
            below[i].plot(own.mean(axis=0), color=colour, linewidth=2)
    above[0].set(ylabel="Centroid", yticks=[])
    below[0].set_ylabel("Sales over the peak")
    figure.supxlabel("Weeks since launch", fontsize=9.5)
    return figure


@styled
def samples(labels: Labels, products: np.ndarray, decision_week: int) -> Figure:
    figure = Figure(figsize=(WHOLE_PAGE, 3.4))
    for row, is_fad in zip(figure.subplots(2, 5, sharex=True, sharey=True), (True, False), strict=True):
        among = np.flatnonzero(labels.is_fad == is_fad)
        for axes, at in zip(row, among[np.linspace(0, len(among) - 1, len(row)).astype(int)], strict=True):
            axes.axvspan(-0.5, decision_week - 0.5, color=GREY, alpha=0.2, linewidth=0)
            axes.bar(range(labels.rule.weeks), labels.curves[at], color=ALERT if is_fad else COLOURS[0])
            axes.set_title(products[at][:18], fontsize=9)
        row[0].set_ylabel("Fads" if is_fad else "Others")
    figure.supxlabel("Weeks since launch", fontsize=9.5)
    return figure


@styled
def sweep(table: pd.DataFrame, threshold: float) -> Figure:
    figure = Figure(figsize=(WHOLE_PAGE, 3.3))
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(table["threshold"], table["cost"], color=COLOURS[0], linewidth=2)
    left.set(ylabel="Cost", ylim=(0, None))
    left.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    for colour, name in zip(COLOURS, ("precision", "recall", "f1"), strict=False):
        right.plot(table["threshold"], table[name], color=colour, label=name.capitalize())
    right.legend()
    for axes in (left, right):
        axes.axvline(threshold, color=ALERT, linestyle=":")
        axes.set_xlabel("Threshold")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@styled
def swarm(shap: pd.DataFrame, inputs: pd.DataFrame) -> Figure:
    names = shap.abs().mean().nlargest(20).index[::-1]
    figure = Figure(figsize=(WHOLE_PAGE, 1 + 0.27 * len(names)))
    axes, jitter = figure.subplots(), np.random.default_rng(0).uniform(-0.3, 0.3, len(shap))
    for row, name in enumerate(names):
        dots = axes.scatter(shap[name], row + jitter, 6, inputs[name].rank(pct=True), cmap="coolwarm", vmin=0, vmax=1)
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_yticks(range(len(names)), names)
    axes.set_xlabel("Change in the log-odds of a fad")
    figure.colorbar(dots, aspect=40).set_ticks([0, 1], labels=["Low", "High"])
    return figure


@styled
def waterfall(case: Case, most: int = 9) -> Figure:
    shap = case.shap.iloc[np.argsort(case.shap.abs().to_numpy())]
    if len(shap) > most + 1:
        shap = pd.concat([pd.Series({f"{len(shap) - most} others": shap.iloc[:-most].sum()}), shap.iloc[-most:]])
    figure = Figure(figsize=(HALF_PAGE, 3.6))
    axes, colours = figure.subplots(), np.where(shap > 0, ALERT, COLOURS[0])
    bars = axes.barh([name[:40] for name in shap.index], shap, left=case.base + shap.cumsum() - shap, color=colours)
    axes.bar_label(bars, [f"{value:+.2f}" for value in shap], padding=2, fontsize=8)
    axes.axvline(case.base, color=GREY, linestyle=":")
    axes.set_xlabel("Log-odds of a fad")
    axes.use_sticky_edges = False
    axes.margins(x=0.25, y=0.02)
    return figure
