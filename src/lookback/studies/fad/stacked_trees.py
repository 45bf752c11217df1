"""LightGBM and XGBoost in folds, under a logistic meta-learner.

That learner weighs their log-odds, so the stack is one sum of trees: it is saved as such, and has exact SHAP values.
"""

from collections.abc import Callable, Mapping
from typing import Any

import lightgbm
import numpy as np
import xgboost
from imblearn.over_sampling import SMOTE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, train_test_split

from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows
from lookback.modelling.tree_import import from_lightgbm, from_xgboost
from lookback.modelling.trees import Trees
from lookback.studies.fad.selection import LIGHTGBM_REPEATS, Selection, select

MOST_TREES, PATIENCE = 500, 50
STOPPING_SHARE = 0.15

Booster = lightgbm.Booster | xgboost.Booster


def procedure(selection: Mapping[str, Any], **settings: Any) -> Callable[[Rows, int], Predictor]:
    """For a learner: each fit selects its features from its own rows, and then stacks."""
    return lambda rows, seed: stack(rows, select(rows, seed, **selection), seed, **settings)


def stack(
    rows: Rows, selection: Selection, seed: int, *, folds: int, light: Mapping[str, Any], extreme: Mapping[str, Any]
) -> Predictor:
    """In each fold, SMOTE sees only the rows that are learned from, and rows of their own decide when to stop."""
    inputs, labels = selection.inputs, rows.labels
    fitted: dict[str, list[Booster]] = {"lightgbm": [], "xgboost": []}
    unseen = np.empty((len(rows), 2))
    for rest, scored in StratifiedKFold(folds, shuffle=True, random_state=seed).split(inputs, labels):
        learn, stop = train_test_split(rest, test_size=STOPPING_SHARE, stratify=labels[rest], random_state=seed)
        balanced = SMOTE(random_state=seed).fit_resample(inputs[learn], labels[learn])
        pair = _fit_both(balanced, (inputs[stop], labels[stop]), {**light, "seed": seed}, {**extreme, "seed": seed})
        for i, (boosters, booster) in enumerate(zip(fitted.values(), pair, strict=True)):
            boosters.append(booster)
            unseen[scored, i] = _margin(booster, inputs[scored])
    meta = LogisticRegression().fit(unseen, labels)

    weighted = [
        _trees(booster).scaled(weight / folds)
        for weight, boosters in zip(meta.coef_[0], fitted.values(), strict=True)
        for booster in boosters
    ]
    trees = Trees.summed(weighted, meta.intercept_[0])
    return Predictor.of(selection.encoding, trees, "logit", weights=trees.importances(), columns=len(rows.features))


def _fit_both(learn: Any, stop: Any, light: dict[str, Any], extreme: dict[str, Any]) -> tuple[Booster, Booster]:
    first = lightgbm.train(
        light | LIGHTGBM_REPEATS | {"objective": "binary"},
        lightgbm.Dataset(*learn),
        MOST_TREES,
        valid_sets=[lightgbm.Dataset(*stop)],
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    )
    second = xgboost.train(
        extreme | {"objective": "binary:logistic", "base_score": 0.5},
        xgboost.DMatrix(*learn),
        MOST_TREES,
        evals=[(xgboost.DMatrix(*stop), "stop")],
        callbacks=[xgboost.callback.EarlyStopping(rounds=PATIENCE, save_best=True)],
        verbose_eval=False,
    )
    return first, second


def _margin(booster: Booster, inputs: np.ndarray) -> np.ndarray:
    if isinstance(booster, lightgbm.Booster):
        return np.asarray(booster.predict(inputs, raw_score=True))
    return booster.predict(xgboost.DMatrix(inputs), output_margin=True)


def _trees(booster: Booster) -> Trees:
    trees, _ = from_lightgbm(booster) if isinstance(booster, lightgbm.Booster) else from_xgboost(booster)
    return trees
