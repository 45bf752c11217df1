"""`lookback load --into NAME` with no files: what is new at the source's feed."""

from pathlib import Path

from lookback import engine
from lookback.errors import LookbackError
from lookback.loading import append, feeds, raw
from lookback.loading.feeds.database import Database
from lookback.loading.feeds.fetch import Covers, Feed, Fetch
from lookback.loading.storage import overlap
from lookback.loading.values.columns import Spelling
from lookback.progress import step
from lookback.workspace import Workspace, raw_manifest, sources
from lookback.workspace.files import locked, scratch


def fetch_into(
    workspace: Workspace,
    name: str,
    spelling: Spelling,
    overrides: overlap.Overrides = overlap.NO_OVERRIDES,
    *,
    place: str | None = None,
    full_refresh: bool = False,
) -> str:
    """Return what happened. `place` is the feed's address, if that has changed or holds a password."""
    with locked(workspace.lock), scratch(workspace.data) as folder:
        feed = _feed(workspace, name, place)
        with step(f"Fetching from {feed.title}"):
            fetch = feed.fetch(folder, whole=full_refresh, deleting=full_refresh)
        summary = _store(workspace, name, fetch, spelling, overrides)
        if feed.is_in_step(fetch, raw_manifest.read(sources.raw_folder(workspace, name)).rows):
            return summary
        with step("Older rows have come or gone too, so fetching all"):
            fetch = feed.fetch(folder, whole=True)
        return f"{summary}\n{_store(workspace, name, fetch, spelling, overrides)}"


def _feed(workspace: Workspace, name: str, place: str | None) -> Feed:
    if (feed := feeds.of_source(append.record_of(workspace, name))) is None:
        raise LookbackError(
            f"{name} was added from files, so name the files to load. To fetch it from a database, a bucket or a "
            "lake table, add it again from there with --replace."
        )
    if place is None:
        return feed
    if feeds.addresses.is_database(place) != isinstance(feed, Database):
        raise LookbackError(f"{name} is fetched from {feed.title}. Leave out the URL, or add it again with --replace.")
    if isinstance(feed, Database):
        return feed.moved_to(place)
    moved = feeds.named([place])
    if moved is None or type(moved) is not type(feed):
        raise LookbackError(f"{name} is fetched from {feed.title}, and {place} is of another kind. Add it again.")
    return feed if moved.address == feed.address else moved


def _store(workspace: Workspace, name: str, fetch: Fetch, spelling: Spelling, overrides: overlap.Overrides) -> str:
    record = append.record_of(workspace, name)
    paths: list[Path] = fetch.paths
    if fetch.covers is Covers.EXPORTS:
        record, paths = append.with_new_files(record, paths)
    elif not fetch.is_typed:
        record, paths = append.with_new_files(record | {"files": {}}, paths)
    if paths and (summary := append.store(workspace, name, record, paths, spelling, overrides=overrides, fetch=fetch)):
        return summary
    if fetch.feed.record()["feed"] != record["feed"]:  # such as a copy of a known file, which need not come again
        raw.amend(workspace, name, fetch.feed.record())
    engine.announce(workspace)
    return f"There is nothing new in {fetch.feed.title}, so raw.{name} is as it was."
