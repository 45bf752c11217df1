"""Delta and Iceberg tables. A load reads the whole of the current snapshot, if that is a new one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.feeds import addresses, buckets
from lookback.loading.feeds.fetch import Covers, Feed, Fetch, library, save
from lookback.loading.formats import lake_tables

if TYPE_CHECKING:
    import pyarrow as pa

CATALOG = "iceberg://"
METADATA = ".metadata.json"


@dataclass(frozen=True)
class LakeTable(Feed):
    snapshot: str | None = None

    def open(self) -> tuple[Any, str]:
        """The library's table, and a name for its snapshot that no other table shares."""
        raise NotImplementedError

    def batches(self, table: Any) -> "pa.RecordBatchReader":
        raise NotImplementedError

    def fetch(self, folder: Path, *, whole: bool, deleting: bool = False) -> Fetch:
        path = folder / f"{names.plain(PurePosixPath(self.address).name)}.parquet"
        with _reading(self.address):
            table, snapshot = self.open()
            if snapshot == self.snapshot and not whole:
                return Fetch(self, [], Covers.EVERYTHING)
            if not save(self.batches(table), path):
                raise LookbackError(f"There are no rows in {self.address}, so nothing was loaded.")
        return Fetch(replace(self, snapshot=snapshot), [path], Covers.EVERYTHING)

    def notes(self) -> list[str]:
        return [f"Later loads follow the {type(self).__name__} table, with its updates and deletions."]


class Delta(LakeTable):
    def open(self) -> tuple[Any, str]:
        options = {"aws_endpoint_url": buckets.endpoint(), "aws_region": buckets.region()}
        options["allow_http"] = "true" if str(buckets.endpoint()).startswith("http://") else None
        given = {name: value for name, value in options.items() if value and self.address.startswith(buckets.PREFIX)}
        table = library("deltalake", "delta").DeltaTable(self.address, storage_options=given)
        return table, f"{table.metadata().id} {table.version()}"

    def batches(self, table: Any) -> "pa.RecordBatchReader":
        import pyarrow as pa

        # Unlike the table's Arrow dataset, a scan applies deletion vectors. One partition keeps the rows' order.
        return pa.RecordBatchReader.from_stream(
            table.scan(session_config={"datafusion.execution.target_partitions": 1})
        )


class Iceberg(LakeTable):
    def open(self) -> tuple[Any, str]:
        if self.address.startswith(CATALOG):
            catalog, _, name = self.address.removeprefix(CATALOG).partition("/")
            table = library("pyiceberg.catalog", "iceberg").load_catalog(catalog).load_table(name)
        else:
            options = {"s3.endpoint": buckets.endpoint(), "s3.region": buckets.region()}
            given = {name: value for name, value in options.items() if value}
            table = library("pyiceberg.table", "iceberg").StaticTable.from_metadata(self._metadata(), given)
        metadata = table.metadata
        return table, f"{metadata.table_uuid} {metadata.current_snapshot_id} {metadata.current_schema_id}"

    def batches(self, table: Any) -> "pa.RecordBatchReader":
        """A data file at a time. PyIceberg's own reader would hold all that it has read ahead."""
        import pyarrow as pa
        from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow

        scan = table.scan()
        reader = ArrowScan(scan.table_metadata, scan.io, scan.projection(), scan.row_filter)
        schema = schema_to_pyarrow(scan.projection())
        batches = (batch.cast(schema) for task in scan.plan_files() for batch in reader.to_record_batches([task]))
        return pa.RecordBatchReader.from_batches(schema, batches)

    def _metadata(self) -> str:
        """The file with the highest version, unless a hint or the address names one."""
        if self.address.endswith(METADATA):
            return self.address
        with buckets.reaching(self.address) as (files, folder):
            if files.get_file_info(f"{folder}/metadata/version-hint.text").is_file:
                return self.address
            found = [PurePosixPath(path).name for path in lake_tables.marks_in(files, folder, f"metadata/*{METADATA}")]
        versions = {name: int(number[1]) for name in found if (number := re.match(r"v?(\d+)", name))}
        latest = [name for name, version in versions.items() if version == max(versions.values())]
        # A catalog's commit writes its file first, so one that failed leaves a twin, and so does a table made again.
        if len(latest) != 1 or list(versions.values()).count(0) > 1:
            raise LookbackError(
                f"The folder {self.address} does not tell which snapshot is current. "
                f"Name the table by its catalog, as {CATALOG}CATALOG/NAMESPACE.TABLE."
            )
        return f"{self.address}/metadata/{latest[0]}"


def table_at(place: str) -> LakeTable | None:
    if place.startswith(CATALOG):
        return Iceberg(place)
    if not addresses.scheme_of(place):
        if not (Path(place).is_dir() or place.endswith(METADATA)):
            return None
        place = str(Path(place).resolve())
    place = place.rstrip("/")
    with buckets.reaching(place) as (files, folder):
        if place.endswith(METADATA):
            return Iceberg(place)
        if re.search(r"[*?[]", folder) and place.startswith(buckets.PREFIX):
            return None
        for kind, mark in ((Delta, lake_tables.DELTA), (Iceberg, lake_tables.ICEBERG)):
            if lake_tables.marks_in(files, folder, mark):
                return kind(place)
    return None


@contextmanager
def _reading(address: str) -> Iterator[None]:
    """The libraries' errors have no common base."""
    try:
        yield
    except LookbackError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:600] or type(error).__name__
        raise LookbackError(f"The table {address} cannot be read, so nothing was loaded: {cause}") from error
