"""Feeds: the databases, object stores and lake tables that a source is fetched from, again and again.

A feed brings its rows as files in a scratch folder, and those take the path of any other file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lookback.errors import LookbackError
from lookback.loading.feeds import addresses, lakes
from lookback.loading.feeds.database import Database
from lookback.loading.feeds.fetch import Feed
from lookback.loading.feeds.lakes import Delta, Iceberg
from lookback.loading.feeds.objects import Objects

KINDS = {kind.__name__: kind for kind in (Database, Objects, Delta, Iceberg)}


@dataclass(frozen=True)
class Selection:
    """What the user says of a database."""

    table: str | None = None
    query: str | None = None
    cursor: str | None = None
    look_back: str | None = None


NOTHING_SELECTED = Selection()


def named(places: Sequence[str], selection: Selection = NOTHING_SELECTED) -> Feed | None:
    """The feed that the arguments of `add` name, or None if they are plain files."""
    if len(places) > 1 and any(map(addresses.scheme_of, places)):
        raise LookbackError("A source has one URL. Name it alone, and make a second source of any other.")
    place = places[0]
    if addresses.is_database(place):
        return Database.at(place, **vars(selection))
    if selection != NOTHING_SELECTED:
        raise LookbackError("--table, --query, --cursor and --look-back go with a database's URL.")
    if len(places) == 1 and (table := lakes.table_at(place)):
        return table
    return Objects(place) if addresses.scheme_of(place) else None


def of_source(record: Mapping[str, Any]) -> Feed | None:
    """A source's feed as its last load left it, or None if it was added from files."""
    return KINDS[record["feed"]["kind"]](**record["feed"]["state"]) if "feed" in record else None
