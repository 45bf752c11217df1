"""Reading an MLlib model into plain arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from pyspark.ml.classification import GBTClassificationModel, LogisticRegressionModel, RandomForestClassificationModel
from pyspark.ml.regression import GeneralizedLinearRegressionModel

from lookback.modelling.predictors import Linear, Link, Predictor
from lookback.modelling.preprocessing import Preprocessing
from lookback.modelling.trees import LEAF, Trees


def export(model: Any, preprocessing: Preprocessing, matrix: np.ndarray, folder: Path) -> Predictor:
    """`model` was fitted to `preprocessing(matrix)`. `folder` is a free path that the engine can write to."""
    margin: Linear | Trees
    link: Link
    if isinstance(model, LogisticRegressionModel | GeneralizedLinearRegressionModel):
        inputs = preprocessing(matrix)
        margin = Linear(model.coefficients.toArray(), float(model.intercept), means=inputs.mean(axis=0))
        link = "logit" if isinstance(model, LogisticRegressionModel) else model.getLink()  # type: ignore[assignment]
        weights = margin.spreads(inputs)
    elif isinstance(model, RandomForestClassificationModel | GBTClassificationModel):
        margin, link = _trees(model, folder)
        weights = model.featureImportances.toArray()
    else:
        raise TypeError(f"There is no export for {type(model).__name__}.")
    return Predictor.of(preprocessing, margin, link, weights=weights, columns=matrix.shape[1])


def _trees(model: RandomForestClassificationModel | GBTClassificationModel, folder: Path) -> tuple[Trees, Link]:
    # Spark Connect shows a tree's nodes only in the files that the model saves.
    model.write().save(str(folder))
    table = pq.read_table(folder / "data").flatten().flatten()
    nodes = table.rename_columns([name.rpartition(".")[2] for name in table.column_names]).to_pandas()
    nodes = nodes.sort_values(["treeID", "id"])
    tree, is_leaf = nodes["treeID"].to_numpy(), nodes["leftChild"].to_numpy() < 0

    link: Link
    statistics = np.stack(nodes["impurityStats"].tolist())
    if isinstance(model, GBTClassificationModel):
        weights = statistics[:, 0]
        # MLlib boosts half the log-odds.
        outputs, link = 2 * np.array(model.treeWeights)[tree] * nodes["prediction"].to_numpy(), "logit"
    else:
        weights = statistics.sum(axis=1)
        outputs, link = _forest_votes(statistics, tree), "identity"
    thresholds = [0.0 if len(each) == 0 else each[0] for each in nodes["leftCategoriesOrThreshold"]]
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
