"""The LSTM on the early curve."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from lookback.modelling.lstm import Lstm
from lookback.modelling.predictors import Predictor
from lookback.modelling.preprocessing import nulls_as_zero
from lookback.modelling.rows import Rows

MOST_EPOCHS, PATIENCE = 50, 10


def procedure() -> Callable[[Rows, int], Predictor]:
    """For a learner. Keras is imported here, ahead of the threads that fit."""
    _keras()
    return fit_lstm


def _keras() -> Any:
    os.environ["KERAS_BACKEND"] = "jax"  # Keras reads it as it is imported
    import keras

    return keras


def fit_lstm(rows: Rows, seed: int) -> Predictor:
    """It learns with the classes weighing the same, and its bias then takes that weight out again."""
    steps = nulls_as_zero(rows.matrix, [i for i, name in enumerate(rows.features) if name.startswith("shape_w")])
    curves, odds = steps(rows.matrix), (rows.labels == 0).sum() / rows.labels.sum()
    network = fitted_network(curves, rows.labels, odds, seed)
    *weights, bias = (array.astype(np.float64) for array in network.get_weights())
    lstm = Lstm((*weights, bias - np.log(odds)), curves.mean(axis=0))
    weights = np.abs(lstm.contributions(curves[:2000])).mean(axis=0)
    return Predictor.of(steps, lstm, "logit", weights=weights, columns=len(rows.features))


def fitted_network(curves: np.ndarray, labels: np.ndarray, fad_weight: float, seed: int) -> Any:
    keras = _keras()
    layers = keras.layers
    keras.utils.set_random_seed(seed)
    network = keras.Sequential(
        [
            keras.Input((curves.shape[1], 1)),
            layers.LSTM(64, return_sequences=True),
            layers.Dropout(0.3),
            layers.LSTM(32),
            layers.Dropout(0.3),
            layers.Dense(16, "relu"),
            layers.Dense(1, "sigmoid"),
        ]
    )
    network.compile("adam", "binary_crossentropy")
    inputs, targets, weights = curves[:, :, None], labels[:, None], np.where(labels, fad_weight, 1.0)
    learn, stop = train_test_split(np.arange(len(labels)), test_size=0.2, stratify=labels, random_state=seed)
    network.fit(
        inputs[learn],
        targets[learn],
        sample_weight=weights[learn],
        validation_data=(inputs[stop], targets[stop], weights[stop]),
        epochs=MOST_EPOCHS,
        batch_size=int(np.clip(len(learn) // 20, 16, 256)),  # few products still need enough steps
        callbacks=[keras.callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True)],
        verbose=0,
    )
    return network
