"""`--measure`: a further number of each event, which gets statistics in each window."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.events import Arithmetic, parse_arithmetic
from lookback.loading.raw import Upload
from lookback.warehouse.sql import SPARK

if TYPE_CHECKING:
    from lookback.loading.where import Condition

NAMED = re.compile(r"\s*([A-Za-z]\w*)\s*=(.+)", re.DOTALL)
COMPARES = re.compile(r"[=<>]|\s(is|in|i?like|between)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Measure:
    name: str  # what its features' names begin with
    value: "Arithmetic | Condition"  # a condition counts as 1 or 0

    @property
    def column(self) -> str | None:
        """The one column, if the measure is nothing else."""
        return self.value.column if isinstance(self.value, Arithmetic) else None

    def sql(self, stored: Mapping[str, str]) -> str:
        """The measure as Spark SQL. `stored` has each header's name in the raw table."""
        if isinstance(self.value, Arithmetic):
            return self.value.sql(lambda header: SPARK.name(stored[header]), blank_is_zero=False)
        from lookback.loading import where_sql

        return f"int({where_sql.write(self.value, SPARK, stored)})"


def parse(upload: Upload, options: Sequence[str], known: Mapping[str, str]) -> tuple[list[Measure], dict[str, str]]:
    """The measures, and how each column that they use is to be read, given the kinds of those that are `known`.

    Each option is a column or arithmetic on columns, with NAME= before it or not, or NAME= and a condition.
    """
    texts = _by_name(upload, options)
    values: dict[str, Arithmetic | Condition] = {}
    kinds: dict[str, str] = {}
    for name, text in texts.items():
        if not _is_condition(upload, text):
            values[name] = arithmetic = parse_arithmetic(text, upload.types, upload.column, option="--measure")
            kinds |= dict.fromkeys(arithmetic.columns, "decimal")
    for name, text in texts.items():
        if name not in values:
            from lookback.loading import where  # only now, as sqlglot is slow to import

            values[name] = condition = where.parse(
                text, upload.column, known={**known, **kinds}, timezone=upload.spelling.timezone, option="--measure"
            )
            kinds = condition.kinds | kinds
    return [Measure(name, values[name]) for name in texts], kinds


def _by_name(upload: Upload, options: Sequence[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for option in dict.fromkeys(options):
        named = None if option in upload.types else NAMED.fullmatch(option)
        compares_with_a_value = named and re.fullmatch(r"=.*|\s*('.*'|[-+.\d]+)\s*", named[2])
        if compares_with_a_value or (not named and _is_condition(upload, option)):
            raise LookbackError(f'A --measure that is a condition needs a name, as in --measure "NAME={option}".')
        if named:
            title = named[1]
        else:
            title = parse_arithmetic(option, upload.types, upload.column, option="--measure").column or option
        name = names.plain(title)
        name = f"measure_{name}" if name[0].isdigit() else name
        if name in texts:
            raise LookbackError(
                f"Two measures would be called {name}. Name one of them, as in --measure 'NAME={option}'."
            )
        texts[name] = named[2] if named else option
    return texts


def _is_condition(upload: Upload, text: str) -> bool:
    """A header such as `Time in queue` compares nothing."""
    for header in filter(COMPARES.search, upload.types):
        text = re.sub(re.escape(header), "column", text, flags=re.IGNORECASE)
    return bool(COMPARES.search(text))
