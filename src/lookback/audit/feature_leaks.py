"""A row that uses nothing from its stamp onward is the same when it is built from sources that end there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession

from lookback.audit.findings import Finding, Verdict
from lookback.audit.rebuilds import Cut, Model, differ, some_stamps
from lookback.errors import listed
from lookback.store.definitions import MONTH_COLUMN
from lookback.warehouse.sql import SPARK

WHOLE_ROW = "(whole row)"
SPREAD_STAMPS = 24


@dataclass(frozen=True)
class FeatureCheck:
    model: Model
    cuts: Sequence[Cut]

    def obstacle(self) -> Finding | None:
        name = self.model.name
        if self._view.get("static"):
            reason = "Its values are taken to have always held, which leaks if any was learned later."
            return Finding(Verdict.SKIPPED, f"{name} is static, so it cannot be checked for leaks. {reason}")
        if not self.cuts:
            return Finding(Verdict.SKIPPED, f"{name} has no rows with a time, so it was not checked for leaks.")
        if not self.model.timed_inputs:
            cure = "Give the source of its events `config: {event_time: COLUMN}`."
            return Finding(Verdict.FAULT, f"{name} cannot be checked for leaks, as no input has a time. {cure}")
        return None

    def compare(self, spark: SparkSession, rebuilt: str, cut: Cut) -> list[dict[str, Any]]:
        """For each column that differs in rows up to the cut: in how many, and in which for example."""
        keys = [*self._view.get("entities", []), self.model.time]
        ignored = {*keys, MONTH_COLUMN, *self._view.get("not_features", [])}
        types = {name: kind for name, kind in spark.table(self.model.table).dtypes if name not in ignored}
        present = spark.table(rebuilt).columns
        select = ", ".join(SPARK.name(name) for name in (*keys, *types) if name in present)
        real, again = (
            f"(select {select}, true as __there from {table} where {self._compared_rows(cut)})"
            for table in (self.model.table, rebuilt)
        )
        differs = {WHOLE_ROW: ("a.__there is null or b.__there is null", "__there")}
        for name in (name for name in types if name in present):
            column = SPARK.name(name)
            differs[name] = f"a.__there and b.__there and {differ(f'a.{column}', f'b.{column}', types[name])}", column
        row = ", ".join(f"string(coalesce(a.{key}, b.{key}))" for key in map(SPARK.name, keys))
        cells = ", ".join(
            f"if({test}, array('{place}', concat_ws(' at ', {row}), string(a.{value}), string(b.{value})), null)"
            for place, (test, value) in enumerate(differs.values())
        )
        found = spark.sql(
            f"""select int(cell[0]), count(*), min(cell) from (
                select explode(array_compact(array({cells}))) as cell
                from ({real} except all {again}) as a full join ({again} except all {real}) as b
                    on {" and ".join(f"a.{key} <=> b.{key}" for key in map(SPARK.name, keys))}
            ) group by 1 order by 1"""
        ).collect()
        rows = [(list(differs)[place], count, *example[1:]) for place, count, example in found]
        rows += [(name, 0, "the column is absent", None, None) for name in types if name not in present]
        names = "cut", "column", "rows", "example", "in_the_table", "from_cut_sources"
        return [dict(zip(names, (str(cut), *row), strict=True)) for row in rows]

    def finding(self, changes: pd.DataFrame) -> Finding:
        name = self.model.name
        if changes.empty:
            days = ", ".join(cut.as_of for cut in self.cuts)
            return Finding(Verdict.OK, f"{name} is the same up to each stamp when its sources end there ({days}).")
        last = changes.iloc[-1].fillna("null")
        example = (
            f"the row of {last['example']} is there in only one of the two"
            if last["column"] == WHOLE_ROW
            else "{column} of {example} is {from_cut_sources}, and not {in_the_table}".format(**last)
        )
        columns = listed(list(changes["column"].unique()), 40)
        text = f"{name} leaks. Later events change: {columns}. With sources cut at {last['cut']}, {example}."
        return Finding(Verdict.FAULT, text, {f"leaks_{name}": changes})

    @property
    def _view(self) -> dict[str, Any]:
        return self.model.node["config"]["meta"]["feature_view"]

    def _compared_rows(self, cut: Cut) -> str:
        """A SQL condition that selects the rows to compare."""
        if not self.model.stamps:
            return f"{SPARK.name(self.model.time)} <= {SPARK.instant(cut.stamp)}"
        earlier = [stamp for stamp in self.model.stamps if stamp <= cut.stamp]
        return self.model.stamped_at(some_stamps(earlier, SPREAD_STAMPS))
