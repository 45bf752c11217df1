"""A model reads all its views at one instant, and each of them must have the period that closed last before it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
from feast import FeatureStore, FeatureView

from lookback.errors import LookbackError
from lookback.store import queries
from lookback.store.readers import fastest_reader
from lookback.warehouse.periods import Grain
from lookback.workspace import Workspace


def is_in_force(view: FeatureView, stamp: datetime, instant: datetime) -> bool:
    """Whether a period of the view that closed at `stamp` is the last to close by `instant`."""
    tags = queries.Table.of(view).source.tags
    local = stamp.astimezone(ZoneInfo(tags.get("timezone", "UTC")))
    return stamp <= instant < local + pd.DateOffset(**{f"{tags.get('step', tags['grain'])}s": 1})


def common_stamp(own: datetime, others: Iterable[tuple[FeatureView, datetime]]) -> datetime:
    """The instant at which a model is asked about now, given the last stamps of its own view and of its others.

    It waits for a daily view whose source ends a few days sooner, but not beyond the period that is under way.
    """
    stamp = own
    for view, last in others:
        table = queries.Table.of(view)
        if table.is_daily:
            zone, grain = ZoneInfo(table.source.tags["timezone"]), Grain(table.source.tags["grain"])
            if last.astimezone(zone).date() >= grain.first_day(own.astimezone(zone).date()):
                stamp = min(stamp, last)
    return stamp


def require_reach(
    workspace: Workspace, store: FeatureStore, names: Iterable[str], instants: Sequence[datetime]
) -> None:
    """Stop if one of these views would answer for an instant with the values of an older period."""
    for name in names:
        view = store.get_feature_view(name)
        table = queries.Table.of(view)
        if not table.on_grid:
            continue
        with fastest_reader(workspace, [table.source]) as reader:
            stamps = queries.stamps(reader, table)
        for instant in sorted(instants, reverse=True):
            closed = bisect_right(stamps, instant)
            if closed and not is_in_force(view, stamps[closed - 1], instant):
                raise _behind(table, stamps[closed - 1], instant, has_later=closed < len(stamps))


def _behind(table: queries.Table, stamp: datetime, instant: datetime, *, has_later: bool) -> LookbackError:
    view, zone = table.source.name, ZoneInfo(table.source.tags.get("timezone", "UTC"))
    had, needed = (f"{moment.astimezone(zone):%Y-%m-%d}" for moment in (stamp, instant))
    cause = f"The model reads its features as of {needed}, and those of {view} are as of {had}."
    if has_later:
        return LookbackError(f"{cause} It keeps only month ends. Give it history='all', then run `lookback build`.")
    return LookbackError(
        f"{cause} Load newer rows into its source or, if it has had none since, say so with "
        f"`lookback complete {view.removesuffix('_features')} --before {needed}`. Then run `lookback build`."
    )
