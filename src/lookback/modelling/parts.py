"""The parts of a model as plain data, and back. Only these classes can be made from a file."""

from dataclasses import fields
from typing import Any

import numpy as np

from lookback.modelling.calibration import Calibration
from lookback.modelling.categories import Categories, WithCategories
from lookback.modelling.exposure import Exposure
from lookback.modelling.lstm import Lstm
from lookback.modelling.onnx_model import Onnx
from lookback.modelling.predictors import Average, Linear, Predictor
from lookback.modelling.preprocessing import Encoded, Filled, Ranked, Scaled, Standardized
from lookback.modelling.ranges import Range
from lookback.modelling.reference import Reference
from lookback.modelling.trees import Trees

_MODELS = Average, Calibration, Exposure, Linear, Lstm, Onnx, Predictor, Range, Reference, Trees
_PREPROCESSING = Categories, Encoded, Filled, Ranked, Scaled, Standardized, WithCategories
PARTS = {part.__name__: part for part in (*_MODELS, *_PREPROCESSING)}


def plain(part: Any) -> Any:
    if type(part) in PARTS.values():
        return {"type": type(part).__name__} | {
            member.name: plain(getattr(part, member.name)) for member in fields(part)
        }
    if isinstance(part, np.ndarray):
        return {"type": "float64" if part.dtype.kind == "f" else "int64", "values": part.tolist()}
    return [plain(element) for element in part] if isinstance(part, tuple) else part


def restored(data: Any) -> Any:
    if isinstance(data, dict):
        kind = data.pop("type")
        if kind in ("float64", "int64"):
            return np.array(data["values"], dtype=kind)
        return PARTS[kind](**{name: restored(value) for name, value in data.items()})
    return tuple(restored(element) for element in data) if isinstance(data, list) else data
