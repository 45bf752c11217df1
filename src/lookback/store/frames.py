"""A caller's entity frame, with keys and times that both readers take the same way."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_datetime64_any_dtype

from lookback.store.keys import as_key

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

WITH_OFFSET = r"\d[T ]\d.*[-+Z]"


def from_pandas(frame: pd.DataFrame, keys: Sequence[str], time: str) -> pa.Table:
    columns = {time: instants(frame[time])}
    for key in keys:
        values = frame[key].cat.categories if frame[key].dtype == "category" else frame[key]
        if infer_dtype(values).startswith("mixed"):  # Arrow has one type for a column, and text can hold any key
            columns[key] = frame[key].astype(object).map(lambda value: as_key(value, str), na_action="ignore")
    return pa.Table.from_pandas(frame.assign(**columns), preserve_index=False)


def type_names(frame: "pa.Table | DataFrame") -> dict[str, str]:
    """The name of each column's type. A categorical column has the type of its categories."""
    if not isinstance(frame, pa.Table):
        return dict(frame.dtypes)
    return {
        field.name: str(field.type.value_type if pa.types.is_dictionary(field.type) else field.type)
        for field in frame.schema
    }


def instants(times: pd.Series) -> pd.Series:
    """The times in UTC. One without an offset is UTC, where pandas would give it the offset of the one before it."""
    if is_datetime64_any_dtype(times):
        return pd.to_datetime(times, utc=True).dt.as_unit("us")
    positions, distinct = pd.factorize(times)
    texts = pd.Series(distinct, dtype=object).astype(str)
    has_offset = texts.str.contains(WITH_OFFSET)
    try:
        parts = [pd.to_datetime(texts[group], utc=True, format="ISO8601") for group in (has_offset, ~has_offset)]
    except ValueError as error:
        cause = str(error).partition(". You might")[0]
        raise ValueError(f"{times.name}: {cause}. Write times as 2021-03-01 09:00, or pass datetimes.") from None
    parsed = pd.concat(parts).dt.as_unit("us")
    return parsed.reindex(positions).set_axis(times.index)
