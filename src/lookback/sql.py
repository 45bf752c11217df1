"""Users' names and text as SQL, for the two engines that read it."""

from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass(frozen=True)
class Dialect:
    quote: str
    escapes: dict[int, str]
    timestamp: str

    def name(self, name: str) -> str:
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def text(self, text: str) -> str:
        return "'" + text.translate(self.escapes) + "'"

    def instant(self, moment: datetime) -> str:
        return f"{self.timestamp} '{moment.astimezone(UTC).isoformat(sep=' ')}'"


# Spark would also expand ${name} inside a string.
SPARK = Dialect("`", str.maketrans({"\\": "\\\\", "'": "\\'", "$": "\\u0024"}), "timestamp")
DUCKDB = Dialect('"', str.maketrans({"'": "''"}), "timestamptz")
