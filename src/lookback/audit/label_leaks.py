"""From sources that end at a stamp, a label is final if its horizon is over by then, and unknown if it is not."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession

from lookback.audit.findings import Finding, Verdict
from lookback.audit.rebuilds import Cut, Model, differ, some_stamps
from lookback.modelling.splits import Horizon
from lookback.store.definitions import MONTH_COLUMN
from lookback.store.packing import micros
from lookback.warehouse.sql import SPARK

SPREAD_STAMPS = 4
SOUND, TOO_FAR, UNFINISHED = "sound", "looks beyond its horizon", "known before its horizon is over"


@dataclass(frozen=True)
class LabelCheck:
    model: Model
    cuts: Sequence[Cut]
    keys: Sequence[str]
    horizons: Mapping[str, Horizon]  # of each column of labels

    @classmethod
    def of(cls, spark: SparkSession, model: Model, cuts: Sequence[Cut], entities: Sequence[str]) -> "LabelCheck":
        """A task declares its horizon. `forward_labels` puts each in a column's name, and all else there is a key."""
        if task := model.node["config"]["meta"].get("task"):
            horizons = {"label": Horizon.parse(task["within"])} if task.get("within") else {}
            return cls(model, cuts, entities, horizons)
        columns = spark.table(model.table).columns if cuts else []
        horizons = {
            name: Horizon.parse(found[1]) for name in columns if (found := re.search(r"_next_(\d+[dwm])$", name))
        }
        keys = [name for name in columns if name not in (*horizons, model.time, MONTH_COLUMN)]
        return cls(model, cuts, keys, horizons)

    def obstacle(self) -> Finding | None:
        if "task" in self.model.node["config"]["meta"] and not self.horizons:
            reason = "have no dates"
        elif not self.model.timed_inputs:
            reason = "come from a file or table that has no events to cut off"
        elif not self.cuts:
            reason = "have no rows with a time"
        elif not (self.horizons and self.keys):
            reason = "do not declare their horizon and key"
        else:
            return None
        return Finding(Verdict.SKIPPED, f"The labels of {self.model.name} {reason}, so they were not checked.")

    def compare(self, spark: SparkSession, rebuilt: str, cut: Cut) -> list[dict[str, Any]]:
        """For each column and verdict: how many labels, and which for example."""
        keys = [SPARK.name(name) for name in (*self.keys, self.model.time)]
        real, again = (
            f"(select {', '.join([*keys, *map(SPARK.name, self.horizons)])} from {table} where {self._compared(cut)})"
            for table in (self.model.table, rebuilt)
        )
        kinds = {name.lower(): kind for name, kind in spark.table(self.model.table).dtypes}
        last_event = self._last_event(spark, cut)
        cells = ", ".join(
            f"""named_struct(
                'name', {SPARK.text(name)}, 'verdict', {self._verdict(name, kinds[name.lower()], cut, last_event)},
                'example', array(
                    concat_ws(' at ', {", ".join(f"string({key})" for key in keys)}),
                    string(real.{SPARK.name(name)}), string(again.{SPARK.name(name)})
                )
            )"""
            for name in self.horizons
        )
        found = spark.sql(
            f"""select name, verdict, count(*), min(example) from (
                select inline(array({cells})) from {real} as real full join {again} as again using ({", ".join(keys)})
            ) where verdict is not null group by 1, 2 order by 1, 2"""
        ).collect()
        names = "cut", "column", "verdict", "rows", "example", "in_the_table", "from_cut_sources"
        return [dict(zip(names, (str(cut), *counted, *example), strict=True)) for *counted, example in found]

    def finding(self, compared: pd.DataFrame) -> Finding:
        name, days = self.model.name, ", ".join(cut.as_of for cut in self.cuts)
        if compared.empty:
            return Finding(Verdict.SKIPPED, f"No label of {name} is known by a cut ({days}), so none was checked.")
        faults = compared[compared["verdict"] != SOUND]
        if faults.empty:
            text = f"The labels of {name} keep to their horizon, and are unknown until it is over ({days})."
            return Finding(Verdict.OK, text)
        examples = faults.drop_duplicates("verdict", keep="last").fillna("null").to_dict("records")
        return Finding(Verdict.FAULT, " ".join(map(self._told, examples)), {f"labels_{name}": faults})

    def _told(self, fault: Mapping[Any, Any]) -> str:
        name, horizon = self.model.name, self.horizons[fault["column"]]
        example = "With sources cut at {cut}, {column} of {example} is {from_cut_sources}".format(**fault)
        if fault["verdict"] == TOO_FAR:
            return (
                f"{name} looks further ahead than its {horizon}, which defeats the gap between training and test. "
                f"{example}, and not {fault['in_the_table']}. Mend its SQL, or declare its true horizon."
            )
        return (
            f"{name} has labels whose {horizon} are not over, so what has not happened yet is read as never. "
            f"{example}. Make such labels null, or leave their rows out."
        )

    def _verdict(self, column: str, kind: str, cut: Cut, last_event: datetime) -> str:
        """SQL, which is null where there is nothing to judge."""
        horizon, zone = self.horizons[column], SPARK.text(self.model.timezone.key)
        local_end = f"from_utc_timestamp({SPARK.name(self.model.time)}, {zone}) + interval {horizon}"
        end = f"to_utc_timestamp({local_end}, {zone})"
        real, again = f"real.{SPARK.name(column)}", f"again.{SPARK.name(column)}"
        return f"""case
            when {end} > {SPARK.instant(cut.stamp)} then if({again} is null, null, '{UNFINISHED}')
            when {again} is null and ({real} is null or {end} > {SPARK.instant(last_event)}) then null
            when {differ(real, again, kind)} then '{TOO_FAR}'
            else '{SOUND}'
        end"""

    def _last_event(self, spark: SparkSession, cut: Cut) -> datetime:
        """Hand-written SQL may take its events to end with their last row, and keep a day's margin."""
        if self.model.stamps:
            return cut.stamp
        ends = [micros(cut.stamp)]
        for node in self.model.timed_inputs:
            if node["relation_name"] and node is not self.model.node:
                time = f"timestamp({node['config']['event_time']})"
                query = f"select unix_micros(max({time})) from {node['relation_name']}"
                [(last,)] = spark.sql(f"{query} where {time} < {SPARK.instant(cut.end)}").collect()
                ends += [] if last is None else [last]
        last_day = pd.Timestamp(min(ends), unit="us", tz=self.model.timezone).normalize()
        return (last_day - pd.Timedelta(days=1)).to_pydatetime()

    def _compared(self, cut: Cut) -> str:
        """SQL that is true of the compared rows. Of running totals, they are on both sides of each horizon's end."""
        if not self.model.stamps:
            return "true"
        earlier = [stamp.astimezone(self.model.timezone) for stamp in self.model.stamps if stamp <= cut.stamp]
        chosen = earlier[-1:]
        for horizon in set(self.horizons.values()):
            over = horizon.known_by(earlier, cut.stamp)
            chosen += [*some_stamps(over, SPREAD_STAMPS), *earlier[len(over) :][:2]]
        return self.model.stamped_at(chosen)
