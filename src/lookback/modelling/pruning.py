"""Leaving out features that repeat each other."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from lookback.modelling.rows import Rows


def correlated_groups(rows: Rows, threshold: float, merit: pd.Series | None = None) -> dict[str, list[str]]:
    """The feature to keep of each group, with those that it stands for.

    Features are in one group if a chain of absolute correlations above the threshold links them. The one with most
    `merit` stays, by default its absolute correlation with the label.
    """
    values = pd.DataFrame(np.where(np.isfinite(rows.matrix), rows.matrix, np.nan), columns=list(rows.features))
    values = values.loc[:, values.nunique() > 1]
    merit = values.corrwith(pd.Series(rows.labels)).abs().fillna(0) if merit is None else merit[values.columns]
    _, group = connected_components((values.corr().abs() > threshold).to_numpy(), directed=False)
    return {own.idxmax(): list(own.index.drop(own.idxmax())) for _, own in merit.groupby(group)}
