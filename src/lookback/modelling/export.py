"""Reading an MLlib model into plain arrays."""

from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
import pyarrow.parquet as pq
from pyspark.ml.classification import GBTClassificationModel, LogisticRegressionModel, RandomForestClassificationModel
from pyspark.ml.regression import (
    GBTRegressionModel,
    GeneralizedLinearRegressionModel,
    LinearRegressionModel,
    RandomForestRegressionModel,
)

from lookback.errors import LookbackError
from lookback.modelling.categories import WithCategories
from lookback.modelling.predictors import Linear, Link, Predictor
from lookback.modelling.preprocessing import Preprocessing
from lookback.modelling.trees import LEAF, Trees

LinearModel = LogisticRegressionModel | LinearRegressionModel | GeneralizedLinearRegressionModel
TreeModel = RandomForestClassificationModel | RandomForestRegressionModel | GBTClassificationModel | GBTRegressionModel

DEFAULT_LINKS = {"gaussian": "identity", "binomial": "logit", "poisson": "log", "gamma": "inverse"}


def export(model: Any, preprocessing: Preprocessing | WithCategories, matrix: np.ndarray, folder: Path) -> Predictor:
    """`model` was fitted to `preprocessing(matrix)`. `folder` is a free path that the engine can write to."""
    margin: Linear | Trees
    link: Link
    if isinstance(model, LinearModel):
        inputs = preprocessing(matrix)
        margin = Linear(model.coefficients.toArray(), float(model.intercept), means=inputs.mean(axis=0))
        link, weights = _link(model), margin.spreads(inputs)
    elif isinstance(model, TreeModel):
        margin, link = _trees(model, folder)
        weights = model.featureImportances.toArray()
    else:
        raise TypeError(f"There is no export for {type(model).__name__}.")
    return Predictor.of(preprocessing, margin, link, weights=weights, columns=matrix.shape[1])


def _link(model: LinearModel) -> Link:
    if not isinstance(model, GeneralizedLinearRegressionModel):
        return "logit" if isinstance(model, LogisticRegressionModel) else "identity"
    if (family := model.getFamily().lower()) == "tweedie":
        power = model.getLinkPower() if model.isSet("linkPower") else 1 - model.getVariancePower()
        link = {0.0: "log", 1.0: "identity"}.get(power, f"power {power:g}")
    else:
        link = model.getLink().lower() if model.isSet("link") else DEFAULT_LINKS[family]
    if link not in get_args(Link):
        raise LookbackError(
            f"A {family} regression with the {link} link cannot be saved. "
            "Give it link='log', or for tweedie linkPower=0."
        )
    return cast(Link, link)


def _trees(model: TreeModel, folder: Path) -> tuple[Trees, Link]:
    # Spark Connect shows a tree's nodes only in the files that the model saves.
    model.write().save(str(folder))
    table = pq.read_table(folder / "data").flatten().flatten()
    nodes = table.rename_columns([name.rpartition(".")[2] for name in table.column_names]).to_pandas()
    nodes = nodes.sort_values(["treeID", "id"])
    tree, is_leaf = nodes["treeID"].to_numpy(), nodes["leftChild"].to_numpy() < 0

    link: Link = "identity"
    statistics = np.stack(nodes["impurityStats"].tolist())
    if isinstance(model, RandomForestClassificationModel):  # the weight of each class
        weights, outputs = statistics.sum(axis=1), _forest_votes(statistics, tree)
    else:  # the weight, the sum and the sum of squares
        weights, outputs = statistics[:, 0], np.array(model.treeWeights)[tree] * nodes["prediction"].to_numpy()
    if isinstance(model, RandomForestRegressionModel):
        outputs = outputs / (tree.max() + 1)
    elif isinstance(model, GBTClassificationModel):  # MLlib boosts half the log-odds
        outputs, link = 2 * outputs, "logit"
    thresholds = [0.0 if len(limits) == 0 else limits[0] for limits in nodes["leftCategoriesOrThreshold"]]
    trees = Trees(
        inputs=model.numFeatures,
        sizes=np.bincount(tree),
        feature=np.where(is_leaf, LEAF, nodes["featureIndex"]),
        threshold=np.array(thresholds),
        output=outputs,
        left=nodes["leftChild"].to_numpy(),
        right=nodes["rightChild"].to_numpy(),
        gain=np.where(is_leaf, 0, nodes["gain"] * weights),
        cover=weights,
    )
    return trees, link


def _forest_votes(counts: np.ndarray, tree: np.ndarray) -> np.ndarray:
    """Each node's share of positive rows, over the number of trees. A tree whose sample was empty has no vote."""
    totals = counts.sum(axis=1)
    voters = len(np.unique(tree[totals > 0]))
    return counts[:, 1:].sum(axis=1) / np.where(totals > 0, totals, 1) / voters
