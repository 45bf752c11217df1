"""`--join`: columns that are looked up in another file as rows are loaded, and stored with them.

Each lookup is kept in the source's folder, so that later rows get their columns too.
"""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError, listed
from lookback.loading import names, raw
from lookback.loading.formats import reading
from lookback.loading.formats.packing import format_of
from lookback.loading.storage import exclusion
from lookback.loading.values import columns
from lookback.loading.values.columns import Spelling
from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace import Workspace
from lookback.workspace.forgotten import Forgotten

KEY = "__key"  # the lookup's key in its stored file, spelt as ids are


@dataclass(frozen=True)
class Join:
    """What a source's record says of a lookup."""

    file: str  # the name that the user's file had
    key: str  # the header of the source's own column
    headers: dict[str, str]  # each of the lookup's other headers, and what the source calls it


@dataclass(frozen=True)
class Joined:
    upload: raw.Upload  # with the columns that were looked up
    lookups: tuple[tuple[Join, Path], ...] = ()
    notes: tuple[str, ...] = ()

    def record(self) -> dict[str, Any]:
        return {"joins": [asdict(join) for join, _ in self.lookups]} if self.lookups else {}

    def keep_in(self, draft: raw.Draft) -> raw.Draft:
        """Put the lookups beside the draft's rows."""
        for number, (_, path) in enumerate(self.lookups):
            shutil.copyfile(path, _stored_path(draft.folder, number))
        kept = [(join, _stored_path(draft.folder, number)) for number, (join, _) in enumerate(self.lookups)]
        erase_forgotten(self.upload.connection, self.upload.forgotten, draft.name, kept)
        return replace(draft, notes=(*self.notes, *draft.notes))


def join_files(workspace: Workspace, upload: raw.Upload, options: Sequence[str]) -> Joined:
    """`options` are FILE:KEY or FILE:KEY=OTHER_KEY. Each may use the columns of those before it."""
    joined = Joined(upload)
    for number, option in enumerate(options):
        path, key, other_key = parse(option)
        key = joined.upload.column(key)
        lookup = _stored_path(upload.scratch, number)
        headers = _save(workspace, path, other_key, lookup, upload)
        join = Join(path.name, key, _without_clashes(headers, joined.upload, path))
        joined = _look_up(joined, join, lookup, must_match=True)
    return joined


def join_stored(upload: raw.Upload, lookups: Sequence[tuple[Join, Path]]) -> Joined:
    """A column of the upload's own that has the name of a looked-up one gets another."""
    brought = [header for join, _ in lookups for header in join.headers.values()]
    if clashes := {own: f"own {own}" for own in upload.types if names.matching(own, brought)}:
        renamed = ", ".join(f"{DUCKDB.name(own)} as {DUCKDB.name(other)}" for own, other in clashes.items())
        upload = upload.with_rows(f"select * rename ({renamed}) from {upload.set_aside()}")
    joined = Joined(upload)
    for join, lookup in lookups:
        joined = _look_up(joined, join, lookup, must_match=False)
    return joined


def stored(record: Mapping[str, Any], folder: Path) -> list[tuple[Join, Path]]:
    return [(Join(**join), _stored_path(folder, number)) for number, join in enumerate(record.get("joins", ()))]


def erase_forgotten(
    connection: DuckDBPyConnection, forgotten: Forgotten, table: str, lookups: Sequence[tuple[Join, Path]]
) -> int:
    """Take their rows out of these files of a source, and return how many those were."""
    rows = 0
    for join, path in lookups:
        found = {own: forgotten.key_in(table, header) for own, header in {KEY: join.key, **join.headers}.items()}
        if keys := {own: key for own, key in found.items() if key}:
            rows += exclusion.erase(connection, forgotten, path, keys)
    return rows


def refreshed(
    workspace: Workspace, upload: raw.Upload, lookups: Sequence[tuple[Join, Path]], options: Sequence[str]
) -> list[tuple[Join, Path]]:
    """The lookups with the rows of these files. A key that they lack keeps its row, for the sake of old events."""
    result = list(lookups)
    for count, option in enumerate(options):
        path, key, other_key = parse(option)
        newer, merged = (upload.scratch / f"{stage}_{count}.parquet" for stage in ("newer", "merged"))
        headers = _save(workspace, path, other_key, newer, upload)
        on_key = [number for number, (join, _) in enumerate(result) if names.matching(key, [join.key])]
        if not on_key:
            keys = listed([join.key for join, _ in result], 10) or "none"
            raise LookbackError(
                f"The source has no lookup on {key!r}. Those that it has are on: {keys}. "
                "To join another file, add the source again with --replace."
            )
        # Of several lookups on one key, the file is the one whose columns it has.
        number = max(
            on_key, key=lambda place: sum(bool(names.matching(own, headers)) for own in result[place][0].headers)
        )
        join, older = result[number]
        select = ", ".join(
            f"{DUCKDB.name(names.find_column(own, headers, path))} as {DUCKDB.name(own)}" for own in join.headers
        )
        rows = f"""select {KEY}, {select} from {duckdb_files([newer])} union all by name
            from {duckdb_files([older])} as older anti join {duckdb_files([newer])} as newer using ({KEY})"""
        upload.connection.execute(f"copy ({rows}) to {DUCKDB.text(str(merged))} (format parquet)")
        result[number] = replace(join, file=path.name), merged
    return result


def parse(option: str) -> tuple[Path, str, str]:
    """The file, the source's column and the file's. A path and a header may both hold colons."""
    splits = [(option[:place], option[place + 1 :]) for place, mark in enumerate(option) if mark == ":"]
    if not splits or Path(option).exists() or not option.rpartition(":")[2].strip():
        raise LookbackError(f"--join {option!r} names no key. Write FILE:KEY, as in --join products.csv:product_id.")
    file, keys = next((split for split in reversed(splits) if Path(split[0]).exists()), splits[-1])
    key, _, other_key = keys.partition("=")
    return Path(file), key.strip(), (other_key or key).strip()


def _stored_path(folder: Path, number: int) -> Path:
    return folder / f"_lookup_{number + 1}.parquet"


def _save(workspace: Workspace, path: Path, key: str, target: Path, upload: raw.Upload) -> list[str]:
    """Write the file with one row for each key, and return its other headers. A row without a key matches nothing."""
    sheet_is_free = not any(format_of(own) in reading.WORKBOOKS for own in upload.paths)
    spelling = Spelling(upload.spelling.encoding, sheet=upload.spelling.sheet if sheet_is_free else None)
    with raw.open_files(workspace, reading.expanded(path), spelling) as lookup:
        connection, key = lookup.connection, lookup.column(key)
        for (line,) in connection.execute("select min(line) from broken having count(*) > 0").fetchall():
            raise LookbackError(f"Line {line} of {path.name} is broken JSON. Mend or remove it.")
        if not (headers := [header for header in lookup.types if header != key]):
            raise LookbackError(f"{path.name} has no column besides {key!r}, so there is nothing to look up.")
        select = f"{columns.identifier(key, lookup.types[key])} as {KEY}, {', '.join(map(DUCKDB.name, headers))}"
        connection.execute(f"create table lookup as from (select distinct {select} from file) where {KEY} is not null")
        repeated = f"select {KEY}, count(*) from lookup group by 1 having count(*) > 1 order by 1 limit 1"
        for value, rows in connection.execute(repeated).fetchall():
            raise LookbackError(
                f"In {path.name}, {key!r} is {value[:80]!r} on {rows:,} different rows, so a join would count rows "
                "twice. Nothing was loaded. Keep one row for each key, or join on another column."
            )
        connection.execute(f"copy lookup to {DUCKDB.text(str(target))} (format parquet)")
    return headers


def _without_clashes(headers: Sequence[str], upload: raw.Upload, path: Path) -> dict[str, str]:
    """`time` of races.csv is `races_time` if the source has a `time` already."""
    prefix, found = names.plain(path.name.partition(".")[0]), {}
    for header in headers:
        name, taken = header, [*upload.types]
        while names.matching(name, taken) and len(name) < len(header) + 2 * names.LONGEST:
            name, taken = f"{prefix}_{name}", [*upload.types, *headers]
        found[header] = name
    return found


def _look_up(joined: Joined, join: Join, lookup: Path, *, must_match: bool) -> Joined:
    upload, matches = joined.upload, f"matches_{len(joined.lookups)}"
    key = upload.column(join.key)
    for part in upload.parts:
        names.find_column(key, part.headers, Path(part.name))
    brought = ", ".join(f"lookup.{DUCKDB.name(own)} as {DUCKDB.name(name)}" for own, name in join.headers.items())
    # Each distinct key is respelt once, and the rows are then joined on their keys as they stand.
    upload.connection.execute(
        f"""create table {matches} as
        select __own, __rows, {KEY} is not null as __is_found, {brought}
        from (
            select *, {columns.identifier("__own", upload.types[key])} as __id
            from (select {DUCKDB.name(key)} as __own, count(*) as __rows from file group by 1)
        )
        left join {duckdb_files([lookup])} as lookup on __id = {KEY}"""
    )
    [(rows, unmatched, example)] = upload.connection.execute(
        f"""select sum(__rows), coalesce(sum(__rows) filter (not __is_found), 0),
            min(cast(__own as varchar)) filter (not __is_found)
        from {matches}"""
    ).fetchall()
    shown = repr(example[:60]) if example else "a blank"
    if must_match and unmatched == rows:
        raise LookbackError(
            f"No value of {key!r}, such as {shown}, is a key in {join.file}, so nothing was loaded. "
            "Check that the two columns hold the same ids, spelt in the same way."
        )
    notes = [f"Every row found its {key!r} in {join.file}."]
    if unmatched:
        notes = [
            f"{unmatched:,} of {rows:,} rows found no match for their {key!r} in {join.file}, such as {shown}. "
            "They have blanks in its columns."
        ]
    if must_match and (renamed := [f"{own!r} is {name!r}" for own, name in join.headers.items() if own != name]):
        notes.append(f"Some of its names were taken, so {listed(renamed, 10)}.")
    upload = upload.with_rows(
        f"""select own.*, {matches}.* exclude (__own, __rows, __is_found)
        from {upload.set_aside()} as own left join {matches} on own.{DUCKDB.name(key)} = __own"""
    )
    return Joined(upload, (*joined.lookups, (join, lookup)), (*joined.notes, *notes))
