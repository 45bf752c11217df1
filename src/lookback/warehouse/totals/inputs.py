"""What the totals are made from, and from which day on that has changed.

SQL could tie any event to any raw row. So Spark is asked for its plan of the totals up to a far-off date. Where it
moves that limit down to the scan of a raw table, totals before a day depend only on that table's rows before that day.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lookback.workspace import raw_changes
from lookback.workspace.files import digest, listing

FAR_OFF = "date '2999-01-05'"
# A time zone moves the limit by some hours, and so does a cast to a date. One inside an Or(...) is no limit.
PUSHED_LIMIT = re.compile(r"[\[ ]LessThan\(`?(\w+)`?,2999-01-0[456]T")
MARGIN_DAYS = 3
EPOCH = date(1970, 1, 1)
NEVER = 9_999_999

# The steps of a plan that read no other step, and the parts of a plan that differ from one call to the next.
LEAF = re.compile(r"\(\d+\) (\w*Scan\w*|Range)\b")
RAW_SCAN = re.compile(r"\(\d+\) Scan parquet spark_catalog\.(raw\.\w+)")
INCIDENTAL = re.compile(r"(#|plan_id=|_common_expr_|_gen_alias_)\d+|^Location: .*", re.MULTILINE)
Query = Callable[[str], list[Any]]


@dataclass(frozen=True)
class RawTable:
    folder: Path
    version: str
    is_read_by_time: bool

    def record(self) -> dict[str, str]:
        """The files are there to notice a change that no load made."""
        files = [(Path(path).name, size) for path, size, _ in listing(self.folder, "[!_.]*.parquet")]
        return {"version": self.version, "files": digest(files)}


@dataclass(frozen=True)
class Inputs:
    definition: str
    tables: dict[str, RawTable] | None  # None if anything but raw tables with files is read

    @classmethod
    def of(cls, query: Query, totals_sql: str) -> "Inputs":
        """`totals_sql` ends at FAR_OFF. The plan has every view spelt out, and the clock and random seeds filled in."""
        # For faulty SQL this is an error's text, and the build itself then fails with it.
        plan = "\n".join(text or "" for (text,) in query(f"explain formatted {totals_sql}"))
        definition = digest([totals_sql, INCIDENTAL.sub("", plan)])
        limits: dict[str, list[list[str]]] = {}
        for step in filter(LEAF.match, (step.strip() for step in plan.split("\n\n"))):
            if not (scan := RAW_SCAN.match(step)):
                return cls(definition, None)
            limits.setdefault(scan[1], []).append(PUSHED_LIMIT.findall(step))

        tables = {}
        for name, scans in limits.items():
            [(description,)] = query(f"describe table extended {name} as json")
            folder = Path(unquote(json.loads(description)["location"].removeprefix("file:")))
            if not (version := raw_changes.version(folder)):
                return cls(definition, None)
            time = raw_changes.time_column(folder)
            tables[name] = RawTable(folder, version, all(time in columns for columns in scans))
        return cls(definition, tables or None)

    def record(self) -> dict[str, Any] | None:
        return self.tables and {name: table.record() for name, table in self.tables.items()}

    def first_changed_day(self, earlier: dict[str, Any] | None) -> int | None:
        """The totals before this day are as they were with the `earlier` inputs. None if no day is known to be."""
        if not self.tables or not earlier or self.tables.keys() != earlier.keys():
            return None
        first = NEVER
        for name, table in self.tables.items():
            if table.record() == earlier[name]:
                continue
            if not table.is_read_by_time or table.version == earlier[name]["version"]:
                return None
            if not (changed := raw_changes.first_change(table.folder, earlier[name]["version"])):
                return None
            first = min(first, (changed.date() - EPOCH).days - MARGIN_DAYS)
        return first
