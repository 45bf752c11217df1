"""A fitted LSTM as plain arrays."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


@dataclass(frozen=True)
class Lstm:
    """Two recurrent layers, one of rectified units, and the log-odds. Each input is one step in time."""

    weights: tuple[np.ndarray, ...]  # in Keras's order
    typical: np.ndarray  # the mean of each input in training

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        last = _layer(_layer(inputs.T[:, :, None], *self.weights[:3]), *self.weights[3:6])[-1]
        hidden, hidden_bias, output, output_bias = self.weights[6:]
        return (np.maximum(last @ hidden + hidden_bias, 0) @ output + output_bias).ravel()

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        """How much the output changes when one step at a time is replaced by its mean in training."""
        others = [self(np.where(step, self.typical, inputs)) for step in np.eye(inputs.shape[1], dtype=bool)]
        return self(inputs)[:, None] - np.stack(others, axis=1)


def _layer(steps: np.ndarray, kernel: np.ndarray, recurrent: np.ndarray, bias: np.ndarray) -> np.ndarray:
    state = cell = np.zeros((steps.shape[1], len(recurrent)))
    states = []
    for step in steps:
        input_gate, forget_gate, candidate, output_gate = np.split(step @ kernel + state @ recurrent + bias, 4, axis=1)
        cell = expit(forget_gate) * cell + expit(input_gate) * np.tanh(candidate)
        state = expit(output_gate) * np.tanh(cell)
        states.append(state)
    return np.stack(states)
