"""What an executor does with a batch of a task's rows. Nothing here imports Feast."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lookback.modelling import spread
from lookback.modelling.conditions import Eligibility
from lookback.modelling.encoding import STAMP, Encoding
from lookback.tasks.parting import Parting


@dataclass(frozen=True)
class Encoder:
    """From retrieved rows to those that are asked about, as numbers and with their parts."""

    encoding: Encoding
    where: Eligibility | None
    parting: Parting
    label: str  # its column

    def __call__(self, batch: pa.RecordBatch) -> pa.Table:
        frame = batch.to_pandas()
        matrix = self.encoding.of_frame(frame)
        columns = {
            "entity": frame[self.parting.key].to_numpy(),
            "unit": self.parting.units(frame).astype(str),
            "stamp": frame[STAMP].to_numpy(dtype="datetime64[us]").astype(np.int64),
            "label": frame[self.label].to_numpy(),
            "known": np.ones(len(frame), dtype=bool),
            **self.parting.parts(frame),
        }
        rows = spread.stored(columns, matrix)
        return rows.filter(self.where(matrix, self.encoding.features)) if self.where else rows
