"""PostgreSQL's types as the plain ones that a raw table can hold.

Left alone, its driver gives money as a count of cents, an infinite date as one far in the past, a numeric as text and
an extension's type as bytes.
"""

import pyarrow as pa
import pyarrow.compute as pc

from lookback.warehouse.sql import DUCKDB

SCHEMES = ("postgresql", "postgres")
# One snapshot for the rows and their count, and no harm from a user's query.
BEGIN = "set transaction isolation level repeatable read, read only"
AS_THEY_ARE = ("bool", "int2", "int4", "int8", "float4", "float8", "text", "varchar")
MOMENTS = ("date", "timestamp", "timestamptz")
MOST_DIGITS, MOST_DECIMALS = 38, 9
NO_NUMBERS = pa.array(["NaN", "Infinity", "-Infinity"])


def select_list(schema: pa.Schema) -> str:
    return ", ".join(f"{_plain_value(column)} as {DUCKDB.name(column.name)}" for column in schema)


def with_decimals(batches: pa.RecordBatchReader, declared: pa.Schema) -> pa.RecordBatchReader:
    """`declared` is the schema from which the select list was made."""
    decimals = {column.name: _decimal(column) for column in declared if _type(column) in ("numeric", "money")}
    schema = pa.schema([(column.name, decimals.get(column.name, column.type)) for column in batches.schema])

    def converted(batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = [
            _as_decimal(values, decimals[name]) if name in decimals else values
            for name, values in zip(schema.names, batch.columns, strict=True)
        ]
        return pa.record_batch(columns, schema)

    return pa.RecordBatchReader.from_batches(schema, map(converted, batches))


def _as_decimal(digits: pa.Array, kind: pa.DataType) -> pa.Array:
    return pc.if_else(pc.is_in(digits, NO_NUMBERS), None, digits).cast(kind)


def _type(column: pa.Field) -> str:
    return column.metadata[b"POSTGRESQL:type"].decode()


def _plain_value(column: pa.Field) -> str:
    name, kind = DUCKDB.name(column.name), _type(column)  # PostgreSQL quotes names in the same, standard way
    if kind in AS_THEY_ARE:
        return name
    if kind in MOMENTS:
        return f"case when isfinite({name}) then {name} end"
    if kind in ("numeric", "money") and not _declared_decimal(column):
        return f"round({name}::numeric, {MOST_DECIMALS})::text"
    return f"{name}::text"  # the server spells a numeric several times faster than the driver


def _decimal(column: pa.Field) -> pa.DataType:
    return _declared_decimal(column) or pa.decimal128(MOST_DIGITS, MOST_DECIMALS)


def _declared_decimal(column: pa.Field) -> pa.DataType | None:
    """The type modifier of numeric(p, s) is p in its upper half and s in its lower, plus 4."""
    digits, decimals = divmod(int(column.metadata.get(b"POSTGRESQL:typmod", -1)) - 4, 2**16)
    return pa.decimal128(digits, decimals) if decimals <= digits <= MOST_DIGITS and digits > 0 else None
