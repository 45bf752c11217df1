"""The ranked list of all eligible entities, as of the latest closed period. It is never in memory as a whole."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from lookback.engine import executors
from lookback.erasure.outputs import erase_from_outputs
from lookback.errors import LookbackError
from lookback.modelling.encoding import STAMP
from lookback.modelling.saved import SavedModel
from lookback.progress import console, step
from lookback.reports.tables import write_csv
from lookback.scoring import whole_table
from lookback.scoring.latest import Latest
from lookback.scoring.listing import scored, scored_batch
from lookback.scoring.meaning import require_same_features
from lookback.store.lineage import view_digests
from lookback.store.repo import open_store
from lookback.warehouse import dbt, duck
from lookback.warehouse.sql import DUCKDB, duckdb_files, spark_path
from lookback.workspace import Workspace
from lookback.workspace.files import replacing, scratch

ROWS_AT_ONCE = 100_000
TOP = 10


def score(
    workspace: Workspace,
    model_name: str,
    out: Path,
    on: str | None = None,
    *,
    reasons: bool | None = None,
    distributed: bool = False,
) -> pd.DataFrame:
    """Write the list to a CSV or Parquet file, and return its top rows. By default the model says if it has reasons."""
    if out.suffix.lower() not in (".csv", ".parquet") or out.is_dir():
        raise LookbackError(f"Cannot write the scores to {out}. Name a file that ends in .csv or .parquet.")
    if on and out.exists() and Path(on).exists() and out.samefile(on):
        raise LookbackError(f"The scores would replace {on}. Choose another --out.")
    model = SavedModel.load(workspace, model_name)
    if on and not model.needs_whole_table:
        raise LookbackError(f"{model_name} scores the entities of {model.card.view}. Leave out --on.")
    if distributed and model.needs_whole_table:
        raise LookbackError(f"{model_name} ranks a whole table at once. Leave out --distributed.")

    reasons = model.card.gives_reasons if reasons is None else reasons
    with duck.connect(workspace) as connection:
        if model.needs_whole_table:
            _collect(connection, [whole_table.scores(workspace, model, on, reasons=reasons)])
        else:
            _score_latest(workspace, model, connection, reasons=reasons, distributed=distributed)
        columns = list(map(DUCKDB.name, connection.sql("from scores").columns))
        order = f"order by {model.score_name} desc, {columns[0]}"
        decile = f"(row_number() over ({order}) - 1) * 10 // count(*) over () + 1 as decile"
        columns.insert(columns.index('"as_of"') if '"as_of"' in columns else 2, decile)
        ranked = f"select {', '.join(columns)} from scores {order}"
        try:
            with replacing(out) as draft:
                return _write(connection.sql(ranked).to_arrow_reader(ROWS_AT_ONCE), draft)
        except OSError as error:
            raise LookbackError(f"Cannot write the scores to {out}: {error.strerror}. Choose another --out.") from error


def _score_latest(
    workspace: Workspace, model: SavedModel, connection: DuckDBPyConnection, *, reasons: bool, distributed: bool
) -> None:
    card, store = model.card, open_store(workspace)
    require_same_features(workspace, store, model, view_digests(workspace, dbt.manifest(workspace)))
    latest = Latest.open(workspace, store, card, in_spark=distributed)
    as_of = f" as of {latest.day}" if latest.day else ""
    stamp = pd.Timestamp(latest.stamp).tz_convert(UTC) if latest.day else None
    with step(f"Scoring{as_of}"):
        nobody = pd.DataFrame(columns=[card.entity, STAMP, *card.features])
        frames = chain([nobody], () if distributed else latest.frames())
        count = _collect(connection, (scored(model, frame, stamp, reasons=reasons) for frame in frames))
        if distributed:
            count = _collect_from_executors(latest, model, connection, as_of=stamp, reasons=reasons)
    if not count and (latest.table.on_grid or latest.table.is_static):
        causes = " ".join(rule.reason for rule in card.eligibility)
        cure = "Load newer events, or build with an earlier --as-of." if latest.day else "Load more rows."
        raise LookbackError(f"Nobody is eligible{as_of}: {causes} {cure}")
    if not count:
        console.print(f"No product with enough sales is at its decision week{as_of}.")
    # A static source has no date, so its lists are told apart by the build that they were scored from.
    name = latest.day or f"{datetime.fromtimestamp(workspace.dbt_results.stat().st_mtime, UTC):%Y-%m-%d-%H%M%S}"
    with replacing(workspace.scores / card.name / f"{name}.parquet") as draft:
        kept = f"select {DUCKDB.name(card.entity)}, {model.score_name}, as_of, {card.version} as version from scores"
        connection.sql(kept).write_parquet(str(draft))
    erase_from_outputs(workspace, card.name)  # those who were forgotten meanwhile


def _collect_from_executors(
    latest: Latest, model: SavedModel, connection: DuckDBPyConnection, *, as_of: pd.Timestamp | None, reasons: bool
) -> int:
    """Fill the empty table `scores`, and return its number of rows. Only scores and reasons reach this process."""
    schema = connection.sql("from scores").to_arrow_table().schema
    with scratch(latest.workspace.data) as folder, executors.plain_failures():
        file = folder / f"{model.card.name}.json"
        model.write_over(file)
        rows = executors.mapped(latest.on_the_engine(folder), partial(scored_batch, file, as_of, reasons), schema)
        rows.write.parquet(spark_path(folder / "scores"))
        written = duckdb_files(sorted(folder.glob("scores/*.parquet")))
        return int(connection.execute(f"insert into scores from {written}").fetchall()[0][0])


def _collect(connection: DuckDBPyConnection, parts: Iterable[pd.DataFrame]) -> int:
    """Fill the table `scores`, which spills to disk, and return its number of rows."""
    count = 0
    for i, part in enumerate(parts):
        rows = connection.from_arrow(pa.Table.from_pandas(part, preserve_index=False))
        if i == 0:
            rows.create("scores")
        else:
            rows.insert_into("scores")
        count += len(part)
    return count


def _write(ranked: pa.RecordBatchReader, path: Path) -> pd.DataFrame:
    top = ranked.schema.empty_table().to_pandas()

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal top
        for batch in ranked:
            top = top if len(top) else batch[:TOP].to_pandas()
            yield batch

    if path.suffix.lower() == ".csv":
        write_csv(top, path)
        for batch in batches():
            write_csv(batch.to_pandas(), path, append=True)
    else:
        with pq.ParquetWriter(path, ranked.schema) as file:
            for batch in batches():
                file.write_batch(batch)
    return top
