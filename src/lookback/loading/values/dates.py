"""One written date or time, as people spell it, in ISO form."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from functools import cache, lru_cache

from babel.dates import get_month_names
from dateutil import parser

from lookback.errors import LookbackError
from lookback.loading.values import zones

LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt")
CLOCK = r"(\d\d?):(\d\d?)(?::(\d\d?)(?:[.,](\d+))?)?"
# The year comes last in "Fri Jan 3 17:21:21 UTC 2020".
WITH_CLOCK = re.compile(rf"(.*?)[ T,_:]+{CLOCK} ?(?:([ap])\.?m\b\.?)? ?(.*?)( \d{{4}})?", re.IGNORECASE | re.ASCII)
NUMERIC_DAY = re.compile(r"(\d{4}|\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d?)\.?", re.ASCII)
NAMED_DAY = re.compile(r"\D*?(\d{4}|\d\d?)\D+(\d{4}|\d\d?)(?: at)?", re.ASCII)  # two numbers and a month's name


def iso(text: str, order: str | None, home: str | None) -> str | None:
    """The ISO form of a date or time, or None if it is neither. A time that names its zone is given in UTC."""
    text = " ".join(text.split())
    if not (parts := WITH_CLOCK.fullmatch(text)):
        day = _day(text, order)
        return day.isoformat() if day else None
    written_day, hour, minute, second, fraction, half, written_zone, year = parts.groups("")
    if not (day := _day(written_day + year, order)):
        return None
    zone = zones.find(written_zone, day.year, home) if written_zone else None
    if (written_zone and not zone) or (half and int(hour) > 12):
        return None
    hours = int(hour)
    if half:
        hours = hours % 12 + (12 if half.lower() == "p" else 0)
    try:
        clock = time(hours, int(minute), int(second or 0), int(fraction[:6].ljust(6, "0")))
    except ValueError:
        return None
    moment = datetime.combine(day, clock, zone)
    if zone and day < date.max:  # where a change of the clocks leaves two readings, DuckDB too takes the later
        moment = max(moment.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    return moment.isoformat()


def order_of(texts: Collection[str], header: str, usual: str | None) -> str | None:
    """Whether these dates put the day or the month first, or else the usual order."""
    matches = (NUMERIC_DAY.fullmatch(_without_clock(text)) for text in sorted(texts))
    days = {match[0]: match.groups() for match in matches if match and len(match[1]) <= 2 <= len(match[3])}
    numbers = {text: (int(first), int(second)) for text, (first, second, _) in days.items()}
    day_first = next((text for text, (first, second) in numbers.items() if second <= 12 < first <= 31), None)
    month_first = next((text for text, (first, second) in numbers.items() if first <= 12 < second <= 31), None)
    either = next((text for text, pair in numbers.items() if pair[0] != pair[1] and max(pair) <= 12), None)
    firsts, lasts = ({parts[place] for parts in days.values()} for place in (0, 2))
    if all(len(last) == 2 for last in lasts) and len(lasts) > 2 * len(firsts):
        raise LookbackError(f"The dates in {header!r} may start with a year of two digits. Write them as 2020-12-31.")
    if day_first and month_first:
        raise LookbackError(f"{header!r} mixes day-first ({day_first}) and month-first ({month_first}) dates. Use one.")
    if either and not (day_first or month_first or usual):
        raise LookbackError(
            f"The dates in {header!r}, such as {either}, can be read in two ways. "
            "Say which with --date-order day-first or --date-order month-first."
        )
    if month_first:
        return "month-first"
    return "day-first" if day_first else usual


def _without_clock(text: str) -> str:
    text = " ".join(text.split())
    return parts[1] + (parts[8] or "") if (parts := WITH_CLOCK.fullmatch(text)) else text


@lru_cache(maxsize=2**16)
def _day(text: str, order: str | None) -> date | None:
    try:
        if re.fullmatch(r"\d{8}", text, re.ASCII):
            day = date.fromisoformat(text)
        elif numeric := NUMERIC_DAY.fullmatch(text):
            day = _numeric_day(numeric.groups(), order)
        else:
            day = _named_day(text)
    except (ValueError, OverflowError):
        return None
    return day if day.year >= 1000 else None


def _numeric_day(parts: tuple[str, ...], order: str | None) -> date:
    """dateutil is not used here, as it swaps the day and the month where the given order makes no date."""
    if len(parts[0]) == 4:
        layout = "%Y %m %d"
    else:
        year = "%Y" if len(parts[2]) == 4 else "%y"
        layout = f"%m %d {year}" if order == "month-first" else f"%d %m {year}"
    return datetime.strptime(" ".join(parts), layout).date()


def _named_day(text: str) -> date:
    """dateutil fills in what is missing and reads 31 Feb 20 as 2031, so it must agree with the numbers as written."""
    numbers = NAMED_DAY.fullmatch(text)
    words = re.findall(r"[^\W\d]+", text)
    if not numbers or sum(_names().month(word) is not None for word in words) != 1:
        raise ValueError(text)
    year, day = numbers.groups() if len(numbers[1]) == 4 else reversed(numbers.groups())
    if len(year) == 2:
        whole_year = datetime.strptime(year, "%y").year
        text, year = f"{text[: numbers.start(2)]}{whole_year}", str(whole_year)
    found = parser.parse(text.replace(".", " "), _names(), ignoretz=True, default=datetime(1, 1, 1))
    if found != datetime(int(year), found.month, int(day)):
        raise ValueError(text)
    return found.date()


@cache
def _names() -> parser.parserinfo:
    spellings = [get_month_names("wide", locale=language) for language in LANGUAGES]
    spellings += [get_month_names("abbreviated", locale=language) for language in LANGUAGES]

    class Names(parser.parserinfo):
        JUMP = [*parser.parserinfo.JUMP, "de"]  # noqa: RUF012
        MONTHS = [tuple(names[month].rstrip(".") for names in spellings) for month in range(1, 13)]  # noqa: RUF012

    return Names()
