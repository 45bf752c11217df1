"""A row that uses nothing from its stamp onward is the same when it is built from sources that end there."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd
from pyspark.sql import SparkSession

from lookback import engine
from lookback.audit.findings import Finding, Verdict
from lookback.errors import LookbackError, listed
from lookback.progress import counted
from lookback.sql import SPARK
from lookback.store import computed, lineage
from lookback.store.definitions import MONTH_COLUMN
from lookback.store.packing import micros
from lookback.warehouse import dbt
from lookback.warehouse.totals import stored
from lookback.workspace import Workspace, sources

WHOLE_ROW = "(whole row)"
EARLIEST, LATEST = 0.4, 0.9  # the cuts lie between these quantiles of a table's stamps
LAST_STAMPS, SPREAD_STAMPS = 7, 24


@dataclass(frozen=True)
class Cut:
    stamp: datetime
    end: datetime  # of the events that are kept
    as_of: str


@dataclass(frozen=True)
class Model:
    node: dict[str, Any]
    stamps: list[datetime] | None  # known if it is a view of running totals

    @classmethod
    def of(cls, workspace: Workspace, node: dict[str, Any]) -> "Model":
        totals = stored.behind(workspace, node["schema"], node["alias"])
        return cls(node, computed.stamps(totals) if totals else None)

    @property
    def name(self) -> str:
        return self.node["name"]

    @property
    def view(self) -> dict[str, Any]:
        return self.node["config"]["meta"]["feature_view"]

    @property
    def time(self) -> str:
        return self.view.get("timestamp", "event_timestamp")

    def cuts(self, spark: SparkSession, count: int) -> list[Cut]:
        """Off a grid, a row that is stamped in the course of a day may hold the event of that very instant."""
        shares = ", ".join(f"{LATEST - (LATEST - EARLIEST) * i / max(count - 1, 1)}d" for i in range(count))
        stamps = (
            f"select distinct unix_micros(timestamp({SPARK.name(self.time)})) as at from {self.node['relation_name']}"
        )
        if self.stamps:
            stamps = f"select explode(array({', '.join(f'{micros(stamp)}L' for stamp in self.stamps)})) as at"
        [(found,)] = spark.sql(f"select percentile_approx(at, array({shares})) from ({stamps})").collect()
        cuts = []
        for instant in sorted(set(found or ())):
            stamp = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=instant)
            local = stamp.astimezone(ZoneInfo(self.view.get("timezone", "UTC")))
            cuts.append(Cut(stamp, stamp + timedelta(microseconds=local.time() != time()), f"{local:%Y-%m-%d}"))
        return cuts

    def compared_rows(self, cut: Cut) -> str:
        """SQL that is true of them. Running totals carry a change on to later stamps, so some of those are enough."""
        if not self.stamps:
            return f"{SPARK.name(self.time)} <= {SPARK.instant(cut.stamp)}"
        earlier = [stamp for stamp in reversed(self.stamps) if stamp <= cut.stamp]
        chosen = {*earlier[:LAST_STAMPS], *earlier[:: math.ceil(len(earlier) / SPREAD_STAMPS)]}
        return f"{SPARK.name(self.time)} in ({', '.join(map(SPARK.instant, sorted(chosen)))})"


def check(workspace: Workspace, nodes: Sequence[dict[str, Any]], count: int) -> Iterator[Finding]:
    manifest, spark = dbt.manifest(workspace), engine.session(workspace)
    _require_comparable(workspace, manifest)
    plan: dict[Cut, list[Model]] = defaultdict(list)
    models = []
    for model in (Model.of(workspace, node) for node in nodes):
        ancestors = lineage.ancestry(manifest, model.node["unique_id"]).values()
        cuts = model.cuts(spark, count) if spark.catalog.tableExists(model.node["relation_name"]) else []
        if model.view.get("static"):
            reason = "Its values are taken to have always held, which leaks if any was learned later."
            yield Finding(Verdict.SKIPPED, f"{model.name} is static, so it cannot be checked for leaks. {reason}")
        elif not cuts or cuts[-1].stamp == datetime.fromtimestamp(0, UTC):
            yield Finding(Verdict.SKIPPED, f"{model.name} has no rows with a time, so it was not checked for leaks.")
        elif direct := _read_directly(spark, ancestors):
            cure = "Name it with ref() or source(), so that it can be cut off."
            yield Finding(Verdict.FAULT, f"{model.name} cannot be checked for leaks, as it reads {direct}. {cure}")
        elif not any(each.get("config", {}).get("event_time") for each in ancestors):
            cure = "Give the source of its events `config: {event_time: COLUMN}`."
            yield Finding(Verdict.FAULT, f"{model.name} cannot be checked for leaks, as no input has a time. {cure}")
        else:
            models.append((model, cuts, _uncut(manifest, model)))
            for cut in cuts:
                plan[cut].append(model)

    changes: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for cut, own in counted(list(plan.items()), "Rebuilding from cut sources"):
        with dbt.scratch(workspace):
            rebuilt = _rebuild(workspace, manifest, cut, own)
            for model in own:
                table = rebuilt["nodes"][model.node["unique_id"]]["relation_name"]
                changes[model.name] += _changes(spark, model, table, cut)
    for model, cuts, uncut in models:
        yield _finding(model, cuts, uncut, pd.DataFrame(changes[model.name]))


def _require_comparable(workspace: Workspace, manifest: dict[str, Any]) -> None:
    if sources.loaded_since_build(workspace):
        raise LookbackError("Rows were loaded after the last build, and would look like leaks. Run `lookback build`.")
    own_schemas = f"macro.{manifest['metadata']['project_name']}.generate_schema_name" in manifest["macros"]
    if own_schemas or any(node["config"].get("location_root") for node in manifest["nodes"].values()):
        raise LookbackError(
            "The project sets generate_schema_name or location_root, so a trial build could replace its real tables."
        )


def _read_directly(spark: SparkSession, ancestors: Any) -> str | None:
    """A table that the SQL names itself, which dbt can neither cut nor build aside."""
    for code in (node["raw_code"] for node in ancestors if node.get("raw_code")):
        sql = re.sub(r"(?s)\{#.*?#\}|--[^\n]*|/\*.*?\*/", "", code)
        steps = {name.lower() for name in re.findall(r"(\w+)`?\s+as\s*\(", sql, re.IGNORECASE)}
        for name in re.findall(r"\b(?:from|join)\s+(\w+\.`[^`]+`|[\w`]+(?:\.[\w`]+)*)", sql, re.IGNORECASE):
            if name.lower().strip("`") not in steps and ("/" in name or spark.catalog.tableExists(name)):
                return name
    return None


def _uncut(manifest: dict[str, Any], model: Model) -> list[str]:
    """The sources that reach the model whole."""
    everything, waiting, found = manifest["nodes"] | manifest["sources"], [model.node], set()
    while waiting:
        node = waiting.pop()
        if not node["config"].get("event_time") or node is model.node:
            found |= {node["identifier"]} if node["resource_type"] == "source" else set()
            waiting += [everything[each] for each in node.get("depends_on", {}).get("nodes", [])]
    return sorted(found)


def _rebuild(workspace: Workspace, manifest: dict[str, Any], cut: Cut, models: Sequence[Model]) -> dict[str, Any]:
    window = {"start": "0001-01-01T00:00:00", "end": cut.end.replace(tzinfo=None).isoformat()}
    selection = ["--select", *(f"+{model.name}" for model in models), "--resource-type", "model", "seed"]
    dbt.run(
        workspace, "build", *selection, "--sample", json.dumps(window), variables={"as_of": cut.as_of}, scratch=True
    )
    rebuilt = dbt.manifest(workspace, scratch=True)
    for model in models:
        if len({lineage.code_digest(each, model.node["unique_id"]) for each in (manifest, rebuilt)}) > 1:
            raise LookbackError(f"{model.name} was edited after the last build. Run `lookback build`.")
    return rebuilt


def _changes(spark: SparkSession, model: Model, rebuilt: str, cut: Cut) -> list[dict[str, Any]]:
    """For each column that differs in rows up to the cut: in how many, and in which for example."""
    keys = [*model.view.get("entities", []), model.time]
    ignored = {*keys, MONTH_COLUMN, *model.view.get("not_features", [])}
    types = {name: kind for name, kind in spark.table(model.node["relation_name"]).dtypes if name not in ignored}
    present = spark.table(rebuilt).columns
    select = ", ".join(SPARK.name(name) for name in (*keys, *types) if name in present)
    real, again = (
        f"(select {select}, true as __there from {table} where {model.compared_rows(cut)})"
        for table in (model.node["relation_name"], rebuilt)
    )
    differs = {WHOLE_ROW: ("a.__there is null or b.__there is null", "__there")}
    for name, kind in types.items():
        a, b = f"a.{SPARK.name(name)}", f"b.{SPARK.name(name)}"
        near = (
            f" and (abs({a} - {b}) <= 1e-9 * greatest(abs({a}), 1)) is not true" if kind in ("float", "double") else ""
        )
        if name in present:
            differs[name] = f"a.__there and b.__there and not {a} <=> {b}{near}", SPARK.name(name)
    row = ", ".join(f"string(coalesce(a.{key}, b.{key}))" for key in map(SPARK.name, keys))
    cells = ", ".join(
        f"if({test}, array('{i}', concat_ws(' at ', {row}), string(a.{value}), string(b.{value})), null)"
        for i, (test, value) in enumerate(differs.values())
    )
    found = spark.sql(
        f"""select int(cell[0]), count(*), min(cell) from (
            select explode(array_compact(array({cells}))) as cell
            from ({real} except all {again}) as a full join ({again} except all {real}) as b
                on {" and ".join(f"a.{key} <=> b.{key}" for key in map(SPARK.name, keys))}
        ) group by 1 order by 1"""
    ).collect()
    rows = [([*differs][i], count, *example[1:]) for i, count, example in found]
    rows += [(name, 0, "the column is absent", None, None) for name in types if name not in present]
    names = "cut", "column", "rows", "example", "in_the_table", "from_cut_sources"
    return [dict(zip(names, (f"{cut.stamp:%Y-%m-%d %H:%M}", *row), strict=True)) for row in rows]


def _finding(model: Model, cuts: Sequence[Cut], uncut: list[str], changes: pd.DataFrame) -> Finding:
    if changes.empty:
        whole = f" These sources have no time, and were taken whole: {', '.join(uncut)}." if uncut else ""
        days = ", ".join(cut.as_of for cut in cuts)
        return Finding(
            Verdict.OK, f"{model.name} is the same up to each stamp when its sources end there ({days}).{whole}"
        )
    first = changes.iloc[-1].fillna("null")
    example = (
        f"the row of {first['example']} is there in only one of the two"
        if first["column"] == WHOLE_ROW
        else "{column} of {example} is {from_cut_sources}, and not {in_the_table}".format(**first)
    )
    columns = listed(list(changes["column"].unique()), 40)
    text = f"{model.name} leaks. Later events change: {columns}. With sources cut at {first['cut']}, {example}."
    return Finding(Verdict.FAULT, text, {f"leaks_{model.name}": changes})
