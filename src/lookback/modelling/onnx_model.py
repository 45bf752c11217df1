"""Any other fitted estimator, as an ONNX graph."""

import base64
import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from lookback.errors import LookbackError

STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
ROWS_AT_ONCE = 1000  # k-neighbours holds the distances from all of them to every training row
ORDERS = 2  # of the inputs, for Shapley estimates. Each is also used in reverse


@dataclass(frozen=True)
class Onnx:
    """A regressor's prediction, or a classifier's probability of the positive class."""

    graph: str  # an ONNX model in base64. The result is the last column of its last output
    typical: np.ndarray  # the median of each input in training

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        [source], result = self._session.get_inputs(), self._session.get_outputs()[-1]
        inputs = inputs.astype(np.float64 if source.type == "tensor(double)" else np.float32)
        outputs = np.empty(len(inputs))
        for start in range(0, len(inputs), ROWS_AT_ONCE):
            block = inputs[start : start + ROWS_AT_ONCE]
            [output] = self._session.run([result.name], {source.name: block})
            outputs[start : start + ROWS_AT_ONCE] = output.reshape(len(block), -1)[:, -1]
        return outputs

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        """Estimates of Shapley values, which add up to the row's output less the typical row's.

        The typical row is turned into the given one an input at a time, in a few fixed orders, and each input is
        credited with the mean change that it makes. With the reverse orders, that is exact for pairwise interactions.
        """
        orders, width = self._turns.shape
        is_changed = self._turns[:, None, :] < np.arange(width + 1)[:, None]  # orders x steps x inputs
        values = np.empty(inputs.shape)
        for index, row in enumerate(inputs):
            outputs = self(np.where(is_changed, row, self.typical).reshape(-1, width)).reshape(orders, -1)
            values[index] = np.take_along_axis(np.diff(outputs), self._turns, axis=1).mean(axis=0)
        return np.where(inputs == self.typical, 0, values)

    @cached_property
    def _turns(self) -> np.ndarray:
        """Orders x inputs: the step at which each input is changed."""
        random, width = np.random.RandomState(0), len(self.typical)  # NumPy keeps this generator's stream fixed
        forward = np.array([random.permutation(width) for _ in range(ORDERS)])
        return np.concatenate([forward, width - 1 - forward])

    @cached_property
    def _session(self) -> Any:
        runtime, serialized = import_extra("onnxruntime"), base64.b64decode(self.graph)
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # errors are raised, and need no logging too
        options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that is checked
        try:
            _check_self_contained(import_extra("onnx").load_model_from_string(serialized))
            return runtime.InferenceSession(serialized, options, ["CPUExecutionProvider"], read_config_from_model=False)
        except LookbackError:
            raise
        except Exception as error:  # protobuf's and the runtime's errors have no other base
            raise ValueError(f"ONNX Runtime cannot load the graph: {error}") from error


def import_extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise LookbackError(
            f"This kind of model is saved as ONNX, which needs {name}. Run `pip install 'lookback-features[onnx]'`."
        ) from error


def _check_self_contained(model: Any) -> None:
    """A model's file must not make the runtime open other files or run anything but the standard operators."""
    for message in _messages(model):
        kind = message.DESCRIPTOR.name
        if kind == "TensorProto" and (message.external_data or message.data_location != message.DEFAULT):
            raise LookbackError("The ONNX model refers to data in other files, which is refused. Train it again.")
        if kind == "NodeProto" and message.domain not in STANDARD_DOMAINS:
            raise LookbackError(
                f"The ONNX model uses the custom operator {message.domain}.{message.op_type}, which is refused. "
                "Train it with another estimator."
            )


def _messages(message: Any) -> Iterator[Any]:
    """A protobuf message and all those within it, such as the nodes of a loop's body."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(child)
