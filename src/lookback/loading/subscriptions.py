"""`--cancelled`, `--ended` and `--started`: the kinds of event that say who is subscribed."""

from collections.abc import Sequence
from dataclasses import dataclass

from lookback.errors import LookbackError
from lookback.loading.events import Events
from lookback.loading.raw import Upload
from lookback.warehouse.sql import DUCKDB, SPARK

PAID_DAYS = 31  # so long after an end, events may still be of the period that was paid for
MILLISECONDS_PER_DAY = 86_400_000


@dataclass(frozen=True)
class Subscription:
    """Each kind is spelt as in the file."""

    cancelled: str
    ended: tuple[str, ...]
    started: tuple[str, ...]

    @classmethod
    def of(cls, upload: Upload, events: Events, column: str) -> "Subscription":
        """`column` holds the kinds in the view `kept`."""
        cancelled = _spelt_as_in_file(upload, column, str(events.cancelled))
        ended, started = (
            tuple(dict.fromkeys(_spelt_as_in_file(upload, column, kind) for kind in kinds))
            for kinds in (events.ended, events.started)
        )
        if len({cancelled, *ended, *started}) < 1 + len(ended) + len(started):
            raise LookbackError("--cancelled, --ended and --started must name different kinds.")
        return cls(cancelled, ended, started)

    @property
    def cancels(self) -> str:
        return _is_among([self.cancelled])

    @property
    def ends(self) -> str:
        return _is_among([self.cancelled, *self.ended])

    @property
    def starts(self) -> str:
        return _is_among(self.started) if self.started else f"not {self.ends}"

    @property
    def grace(self) -> str:
        """SQL to add to the instant of an end, in milliseconds."""
        return "" if self.started else f" + {PAID_DAYS * MILLISECONDS_PER_DAY}"

    @property
    def note(self) -> str:
        ends = " or ".join(map(repr, (self.cancelled, *self.ended)))
        if self.started:
            return f"A subscription ends at {ends}, and starts again at {' or '.join(map(repr, self.started))}."
        return (
            f"A subscription ends at {ends}, and starts again at any other event over {PAID_DAYS} days later. "
            "--ended and --started name further ends and the real starts."
        )


def _is_among(kinds: Sequence[str]) -> str:
    texts = ", ".join(map(SPARK.text, kinds))
    return f"event_kind in ({texts})" if len(kinds) > 1 else f"event_kind = {texts}"


def _spelt_as_in_file(upload: Upload, column: str, wanted: str) -> str:
    value = DUCKDB.name(column)
    found = upload.connection.execute(
        f"""select {value} from kept where {value} is not null group by 1
        order by {value} = $1 desc, lower({value}) = lower($1) desc, count(*) desc, 1 limit 40""",
        [wanted.strip()],
    ).fetchall()
    if not found or found[0][0].lower() != wanted.strip().lower():
        kinds = ", ".join(repr(kind[:60]) for (kind,) in found)
        raise LookbackError(f"No event of {upload.path.name} has the kind {wanted!r}. Its kinds are: {kinds}.")
    return found[0][0]
