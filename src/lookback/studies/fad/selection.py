"""Which features the trees get. Nothing here is given the rows that judge them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.feature_selection import RFE, mutual_info_classif
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import TargetEncoder

from lookback.errors import LookbackError
from lookback.modelling.preprocessing import Encoded, varying
from lookback.modelling.pruning import correlated_groups
from lookback.modelling.rows import Rows

LIGHTGBM_REPEATS = {"deterministic": True, "force_row_wise": True, "verbose": -1}


@dataclass(frozen=True)
class Selection:
    encoding: Encoded
    inputs: np.ndarray  # of the training rows. A category's value there comes from other rows' labels
    table: pd.DataFrame  # each feature's mutual information and fate


def select(
    rows: Rows,
    seed: int,
    *,
    least_information: float,
    most_correlation: float,
    most: int,
) -> Selection:
    """By mutual information, then by correlation, then by recursive elimination."""
    encoding, inputs = _encoded(rows, seed)
    names = pd.Index(rows.features)[encoding.columns]
    information = pd.Series(mutual_info_classif(inputs, rows.labels, random_state=seed), names)
    informative = names[information >= least_information]
    if informative.empty:
        raise LookbackError("No feature says anything of which products become fads. Try a later --decision-week.")
    encoded = replace(rows, features=tuple(names), matrix=inputs)
    distinct = pd.Index(correlated_groups(encoded.with_features(informative), most_correlation, information))
    kept = distinct
    if len(distinct) > most:
        trees = LGBMClassifier(class_weight="balanced", random_state=seed, **LIGHTGBM_REPEATS)  # type: ignore[arg-type]
        elimination = RFE(trees, n_features_to_select=most, step=2)
        kept = distinct[elimination.fit(pd.DataFrame(encoded.with_features(distinct).matrix), rows.labels).support_]

    stages = [names.isin(names_left) for names_left in (kept, distinct, informative)]
    fate = np.select(stages, ["kept", "eliminated", "repeats another"], "too little information")
    table = pd.DataFrame({"feature": names, "mutual_information": information.to_numpy(), "fate": fate})
    at = np.flatnonzero(stages[0])
    chosen = Encoded(encoding.columns[at], encoding.fill[at], tuple(encoding.tables[i] for i in at))
    return Selection(chosen, inputs[:, at], table.sort_values("mutual_information", ascending=False, kind="stable"))


def _encoded(rows: Rows, seed: int) -> tuple[Encoded, np.ndarray]:
    """A null becomes the median. A category becomes its smoothed share of fads, as its code is no quantity."""
    known = varying(rows.matrix, [*map(rows.features.index, rows.used)])
    fill, tables, crossed = [], [], {}
    for i, (column, values) in enumerate(known.items()):
        if rows.features[column] in rows.categories:
            encoder = TargetEncoder(smooth=20, cv=StratifiedKFold(5, shuffle=True, random_state=seed))
            crossed[i] = encoder.fit_transform(rows.matrix[:, [column]], rows.labels).ravel()
            codes = np.arange(values.max() + 1)
            tables.append(encoder.transform(codes[:, None]).ravel())
            fill.append(rows.labels.mean())
        else:
            tables.append(np.zeros(0))
            fill.append(np.median(values))
    encoding = Encoded(np.array([*known], dtype=int), np.array(fill), tuple(tables))
    inputs = encoding(rows.matrix)
    for i, values in crossed.items():
        inputs[:, i] = np.where(np.isnan(rows.matrix[:, encoding.columns[i]]), fill[i], values)
    return encoding, inputs
