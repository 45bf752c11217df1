"""All of a task's rows, retrieved on the engine and left there for MLlib."""

import weakref
from contextlib import ExitStack

from pyspark.sql import functions

from lookback.engine import executors
from lookback.errors import LookbackError
from lookback.modelling.encoding import Encoding
from lookback.modelling.spread import PARTS, STORED, Spread
from lookback.store.repo import retrieve_in_spark
from lookback.tasks.features import Features
from lookback.tasks.labels import OUTCOME
from lookback.tasks.on_executors import Encoder
from lookback.tasks.parting import ByTime, Parting
from lookback.warehouse.sql import spark_path
from lookback.workspace.files import scratch


def spread(features: Features, encoding: Encoding, parting: Parting, *, is_regression: bool) -> dict[str, Spread]:
    """Each part that has rows. Their files last as long as any of the parts does."""
    task = features.task
    stamps = list(parting.split.dates) if isinstance(parting, ByTime) and task.labels.on_grid else None
    encoder = Encoder(encoding, features.asked_about(encoding), parting, OUTCOME)
    with ExitStack() as files, executors.plain_failures():
        place = spark_path(files.enter_context(scratch(task.workspace.data)) / "rows")
        with scratch(task.workspace.data) as folder:
            labelled, names = task.labels.on_the_engine(stamps), list(features.kinds)
            found = retrieve_in_spark(task.workspace, labelled, task.view.name, names, links=task.links, folder=folder)
            executors.mapped(found, encoder, STORED).write.parquet(place)
        rows = labelled.sparkSession.read.parquet(place)
        if not is_regression and rows.where("label not in (0, 1)").take(1):
            raise LookbackError(f"Nearly all labels of {task.name} are 0 or 1, but not all. Make them a yes or no.")
        in_part = functions.explode(
            functions.array_compact(functions.array(*(functions.when(rows[part], part) for part in PARTS)))
        )
        counted = rows.select("entity", "label", in_part.alias("part")).groupBy("part")
        sizes = counted.agg(functions.count("*"), functions.count_distinct("entity"), functions.avg("label")).collect()
        weakref.finalize(rows, files.pop_all().close)
    return {
        part: Spread(rows, part, name=f"{place} {part}", rows=count, entities=entities, mean_label=mean)
        for part, count, entities, mean in sizes
    }
