"""Online lookups as plain Python values. Feast's protobuf response is built only if someone asks for it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
from feast import FeatureView, ValueType
from feast.feature_view import DUMMY_ENTITY_ID
from feast.online_response import TIMESTAMP_POSTFIX, OnlineResponse
from feast.protos.feast.serving.ServingService_pb2 import FieldStatus, GetOnlineFeaturesResponse
from feast.type_map import python_values_to_proto_values
from google.protobuf.timestamp_pb2 import Timestamp

from lookback.store.keys import as_key

Rows = tuple[list[int | None], list[list[Any]]]  # stamps in microseconds, None where there is no row, and values
Read = Callable[[FeatureView, Iterable[Sequence[Any]], list[str]], Rows]

KEY_TYPES = {ValueType.STRING: str, ValueType.INT64: int, ValueType.INT32: int}


def key_names(view: FeatureView) -> list[str]:
    return sorted(key.name for key in view.entity_columns if key.name != DUMMY_ENTITY_ID)


def python_values(column: pa.Array) -> list[Any]:
    """NaN is null, as Feast has it. For numbers, NumPy makes Python objects many times faster than Arrow does."""
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return column.to_pylist()
    numbers = column.fill_null(0).to_numpy() if column.null_count else column.to_numpy()
    missing = column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
    if not missing.any():
        return numbers.tolist()
    values = numbers.astype(object)
    values[missing] = None
    return values.tolist()


@dataclass(frozen=True)
class Part:
    """What a request wants of one view."""

    view: FeatureView
    keys: list[str]
    features: list[str]
    outputs: list[str]


class Plan:
    """Everything about a list of features that does not depend on the entities."""

    def __init__(self, context: tuple[Any, ...], full_names: bool) -> None:
        references, on_demand, _, key_types, _, groups, *_ = self.context = context
        self.parts, self.types = [], dict(key_types)
        for view, _ in groups:
            alias = view.projection.name_to_use()
            asked = [
                name for owner, _, name in (reference.rpartition(":") for reference in references) if owner == alias
            ]
            outputs = [f"{alias}__{name}" if full_names else name for name in asked]
            keys = [view.projection.join_key_map.get(key, key) for key in key_names(view)]
            self.parts.append(Part(view, keys, asked, outputs))
            kinds = {feature.name: feature.dtype.to_value_type() for feature in view.features}
            self.types.update(zip(outputs, map(kinds.get, asked), strict=True))
        self.keys = {key: KEY_TYPES.get(key_types[key], object) for part in self.parts for key in part.keys}
        versioned = any(part.view.projection.version_tag is not None for part in self.parts)
        self.plain = bool(self.keys) and object not in self.keys.values() and not on_demand and not versioned

    def key_columns(self, entity_rows: Any) -> dict[str, list[Any]] | None:
        """The join keys in their declared types, or None if the request is one for Feast's own path."""
        if not self.plain:
            return None
        columns = {}
        for key, kind in self.keys.items():
            try:
                values = [row[key] for row in entity_rows] if isinstance(entity_rows, list) else list(entity_rows[key])
                columns[key] = [value if type(value) is kind else as_key(value, kind) for value in values]
            except (KeyError, TypeError):
                return None
        return columns if len({len(column) for column in columns.values()}) == 1 else None

    def with_declared_keys(self, entity_rows: Any) -> Any:
        """The request for Feast's own path, which would make "7.0" of 7.0."""

        def declared(name: str, value: Any) -> Any:
            if (kind := self.keys.get(name, object)) is not object:
                with suppress(TypeError):  # such as a protobuf value, which Feast knows
                    return as_key(value, kind)
            return value

        if isinstance(entity_rows, list):
            return [{name: declared(name, value) for name, value in row.items()} for row in entity_rows]
        return {
            name: [declared(name, value) for value in values] if isinstance(values, Sequence) else values
            for name, values in entity_rows.items()
        }

    def answer(self, keys: dict[str, list[Any]], read: Read) -> "Answer":
        size = len(next(iter(keys.values())))
        found = [
            read(
                part.view,
                zip(*(keys[key] for key in part.keys), strict=True) if part.keys else [()] * size,
                part.features,
            )
            for part in self.parts
        ]
        return Answer(self, keys, found)


class Answer(OnlineResponse):
    def __init__(self, plan: Plan, keys: dict[str, list[Any]], found: list[Rows]) -> None:
        self.plan, self.keys, self.found = plan, keys, found
        self._feature_types = plan.types

    def to_dict(self, include_event_timestamps: bool = False) -> dict[str, Any]:
        result = {key: list(values) for key, values in self.keys.items()}
        if include_event_timestamps:
            result.update({key + TIMESTAMP_POSTFIX: [0] * len(values) for key, values in self.keys.items()})
        for part, (stamps, rows) in zip(self.plan.parts, self.found, strict=True):
            columns = map(list, zip(*rows, strict=True)) if rows else ([] for _ in part.outputs)
            result.update(zip(part.outputs, columns, strict=True))
            if include_event_timestamps:
                seconds = [(stamp or 0) // 10**6 for stamp in stamps]
                result.update({name + TIMESTAMP_POSTFIX: seconds.copy() for name in part.outputs})
        return result

    @cached_property
    def proto(self) -> GetOnlineFeaturesResponse:  # type: ignore[override]
        response, columns = GetOnlineFeaturesResponse(), self.to_dict()
        size = len(next(iter(self.keys.values())))
        groups: list[tuple[list[str], Sequence[int | None]]] = [([*self.keys], [0] * size)]
        groups += [(part.outputs, stamps) for part, (stamps, _) in zip(self.plan.parts, self.found, strict=True)]
        for names, stamps in groups:
            statuses = [FieldStatus.NOT_FOUND if stamp is None else FieldStatus.PRESENT for stamp in stamps]
            times = [Timestamp(seconds=(stamp or 0) // 10**6, nanos=(stamp or 0) % 10**6 * 1000) for stamp in stamps]
            for name in names:
                values = python_values_to_proto_values(columns[name], self.plan.types[name])
                response.metadata.feature_names.val.append(name)
                response.results.add(values=values, statuses=statuses, event_timestamps=times)
        return response


def table_of(response: OnlineResponse, names: Sequence[str]) -> Rows:
    """The answer of any online store to a request for these features of one view, as rows."""
    if isinstance(response, Answer):
        [found] = response.found
        return found
    columns = response.to_dict(include_event_timestamps=True)
    stamps = [seconds * 10**6 or None for seconds in columns[names[0] + TIMESTAMP_POSTFIX]]
    return stamps, [list(row) for row in zip(*(columns[name] for name in names), strict=True)]
