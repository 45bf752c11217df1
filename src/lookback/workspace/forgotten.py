"""The entities that the workspace must never hold again.

The list is one Parquet file, with a key's name and the SHA-256 of a salt and an id on each row.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lookback.errors import LookbackError
from lookback.workspace import Workspace
from lookback.workspace.files import replacing, sync

FORMAT_VERSION = 1
# A column of such a name may be anything's, so it holds a key only in the tables that are known to be keyed by it.
GENERIC_NAMES = ("id", "key", "uuid", "guid", "pk", "no", "number", "code", "name", "index")


def bare(name: str) -> str:
    """`Customer ID`, `customerId` and `customer_id` are one name."""
    return re.sub(r"[\W_]+", "", name.lower())


@dataclass(frozen=True)
class Forgotten:
    """Keys and columns go by their bare names."""

    path: Path
    salt: str
    digests: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by key
    aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # the key in each column of each raw table

    @classmethod
    def read(cls, workspace: Workspace) -> "Forgotten":
        path = workspace.forgotten
        if not path.exists():
            return cls(path, secrets.token_hex(16))
        import pyarrow.parquet as pq

        table = pq.ParquetFile(path).read()
        stored = json.loads(table.schema.metadata[b"lookback"])
        if stored["format_version"] > FORMAT_VERSION:
            raise LookbackError(f"{path} was written by a later Lookback. Upgrade to read it.")
        by_key = table.group_by("key").aggregate([("digest", "list")]).to_pylist()
        return cls(
            path, stored["salt"], {row["key"]: frozenset(row["digest_list"]) for row in by_key}, stored["aliases"]
        )

    def extended(self, key: str, ids: Iterable[str], columns: Iterable[tuple[str, str]]) -> "Forgotten":
        """`columns` are the raw tables and their columns that hold the key, whatever they are called."""
        key, aliases = bare(key), {table: dict(own) for table, own in self.aliases.items()}
        for table, column in columns:
            aliases.setdefault(table, {})[bare(column)] = key
        digests = self.digests.get(key, frozenset()).union(map(self.digest, ids))
        return Forgotten(self.path, self.salt, {**self.digests, key: digests}, aliases)

    def save(self) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        rows = [{"key": key, "digest": digest} for key, own in self.digests.items() for digest in sorted(own)]
        stored = {"format_version": FORMAT_VERSION, "salt": self.salt, "aliases": self.aliases}
        with replacing(self.path) as draft:
            pq.write_table(pa.Table.from_pylist(rows).replace_schema_metadata({"lookback": json.dumps(stored)}), draft)
            sync(draft)
        sync(self.path.parent)

    def digest(self, value: object) -> str:
        return hashlib.sha256(f"{self.salt}{value}".encode(errors="surrogateescape")).hexdigest()

    def has(self, key: str, value: object) -> bool:
        return self.digest(value) in self.digests.get(bare(key), ())

    def key_in(self, table: str, *names: str) -> str | None:
        """The key in a raw table's column of these names, if some of its entities are forgotten."""
        for name in map(bare, names):
            if name in self.aliases.get(table, {}):
                return self.aliases[table][name]
            if name in self.digests and name not in GENERIC_NAMES:
                return name
        return None

    def keys_in(self, table: str, renames: Mapping[str, str]) -> dict[str, str]:
        """By header. `renames` has each header's stored name."""
        found = {header: self.key_in(table, header, column) for header, column in renames.items()}
        return {header: key for header, key in found.items() if key}
