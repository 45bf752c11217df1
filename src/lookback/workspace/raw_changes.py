"""What has changed in a raw table since a build read it. dbt's process imports this, so it is kept light.

Each `folder` is one that Spark's catalog names for a raw table.
"""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lookback.workspace import raw_manifest

LOG = "_changes.json"
KEPT_CHANGES = 1000
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
# These leave a caller room to move an instant by a zone or a period.
EARLIEST, LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9998, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Change:
    """The rows that one load added, corrected or removed. A corrected row counts at its old time and its new one."""

    after: str  # the version that the load started from
    first: int | None  # their earliest time, in microseconds since 1970
    days: list[list[str]]  # the first and the last of each run of their days, in UTC


def version(folder: Path) -> str | None:
    """A token that changes whenever the rows do. None if the folder is no raw table, or is read in place."""
    if not raw_manifest.find(folder):
        return None
    manifest = raw_manifest.read(folder)
    return None if "query" in manifest.record else manifest.version


def first_change(folder: Path, since: str) -> datetime | None:
    """An instant no later than any row that was added, changed or removed after version `since`. None if unknown."""
    changes = logged(folder)
    versions = [change.after for change in changes]
    if since not in versions:
        return None
    later = changes[versions.index(since) :]
    firsts = [change.first for change in later if change.first is not None]
    if len(firsts) < len(later) or min(firsts) < (EARLIEST - EPOCH) // MICROSECOND:
        return None
    return EPOCH + min(*firsts, (LATEST - EPOCH) // MICROSECOND) * MICROSECOND


def time_column(folder: Path) -> str | None:
    """The stored name of the column whose times `first_change` speaks of."""
    from lookback.workspace import sources

    return sources.time_column(raw_manifest.read(folder).record) if raw_manifest.find(folder) else None


def logged(folder: Path) -> list[Change]:
    """The latest changes, from the oldest on."""
    path = folder / LOG
    return [Change(**change) for change in json.loads(path.read_text())] if path.exists() else []


def write_log(folder: Path, changes: list[Change]) -> None:
    (folder / LOG).write_text(json.dumps(changes[-KEPT_CHANGES:], default=asdict))
