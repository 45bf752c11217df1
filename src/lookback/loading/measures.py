"""`--measure`: a further number of each event, which gets statistics in each window."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.events import Arithmetic, parse_arithmetic
from lookback.loading.raw import Upload

NAMED = re.compile(r"\s*([A-Za-z]\w*)\s*=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Measure:
    name: str  # what its features' names begin with
    value: Arithmetic


def parse(upload: Upload, options: Sequence[str]) -> list[Measure]:
    """Each option is a column, arithmetic on columns, or NAME= before either."""
    measures: dict[str, Measure] = {}
    for option in dict.fromkeys(options):
        named = None if option in upload.types else NAMED.fullmatch(option)
        value = parse_arithmetic(named[2] if named else option, upload.types, upload.column, option="--measure")
        name = names.plain(named[1] if named else value.column or option)
        name = f"measure_{name}" if name[0].isdigit() else name
        if name in measures:
            raise LookbackError(
                f"Two measures would be called {name}. Name one of them, as in --measure 'NAME={option}'."
            )
        measures[name] = Measure(name, value)
    return list(measures.values())
