"""The time zone that a file writes after a time: an offset, an abbreviation, or the name of a place."""

import re
from collections import defaultdict
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from babel.core import get_global
from babel.dates import get_timezone_name

from lookback.errors import LookbackError

OFFSET = re.compile(r"(?:GMT|UTC)? ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?(?: \(.*\)| [A-Z]{3,5})?", re.ASCII)
# The tz database knows each in one sense only, but Bangladesh, Arabia and Singapore use them too.
SHARED_ABBREVIATIONS = ("BST", "AST", "SST")
PACIFIC = "America/Los_Angeles"
# Rails, and so Square, names a zone after a place. These are the places that no zone of the tz database ends in.
RAILS_PLACES = {
    "America/Indiana/Indianapolis": ["Indiana (East)"],
    "America/Mexico_City": ["Guadalajara"],
    "America/Sao_Paulo": ["Brasilia"],
    "Asia/Dubai": ["Abu Dhabi"],
    "Asia/Karachi": ["Islamabad"],
    "Asia/Kolkata": ["Chennai", "Mumbai", "New Delhi"],
    "Asia/Shanghai": ["Beijing"],
    "Asia/Tokyo": ["Osaka", "Sapporo"],
    "Europe/London": ["Edinburgh"],
    "Europe/Zurich": ["Bern"],
    "Pacific/Apia": ["Samoa"],  # the database's Pacific/Samoa is the American one
    "Pacific/Auckland": ["Wellington"],
    "Pacific/Pago_Pago": ["American Samoa"],
}


@lru_cache(maxsize=4096)
def find(text: str, year: int, home: str | None) -> tzinfo | None:
    """None if it is no zone. `home` is the business's own zone, which settles an abbreviation that several share."""
    if text.upper() in ("Z", "UTC", "GMT"):
        return timezone(timedelta(0))
    if offset := OFFSET.fullmatch(text):
        sign, hours, minutes = offset.groups()
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + (minutes or "0"))))
    if text.upper() in _abbreviations(year):
        return timezone(_abbreviated_offset(text.upper(), year, home))
    place = re.sub(r" time \((us & )?canada\)$", "", text.lower())
    return ZoneInfo(_places()[place]) if place in _places() else None


def _abbreviated_offset(abbreviation: str, year: int, home: str | None) -> timedelta:
    offsets = _abbreviations(year)[abbreviation]
    if home in offsets:
        return offsets[home]
    if abbreviation == "PST" and PACIFIC in offsets:  # as in mail headers and Amazon's reports, though Manila has one
        return offsets[PACIFIC]
    if len(set(offsets.values())) == 1 and abbreviation not in SHARED_ABBREVIATIONS:
        return next(iter(offsets.values()))
    if home:
        winter = datetime(year, 1, 15, tzinfo=ZoneInfo(home))
        initials = "".join(word[0] for word in get_timezone_name(winter, locale="en").split())
        if initials == abbreviation:
            return winter.utcoffset() or timedelta(0)
    unsettled = f", and {home} is none of them" if home else ""
    well_known = get_global("windows_zone_mapping").values()
    example = min(offsets, key=lambda zone: (zone not in well_known, zone))
    raise LookbackError(
        f"The times are marked {abbreviation}, which can name several time zones{unsettled}. Add the source with a "
        f"--timezone that uses it, such as {example}, or export the times with offsets such as +01:00."
    )


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in sorted(available_timezones())]


@cache
def _abbreviations(year: int) -> dict[str, dict[str, timedelta]]:
    """For each abbreviation of that year, the zones that used it and their offsets."""
    found: dict[str, dict[str, timedelta]] = defaultdict(dict)
    for zone in _zones():
        for month in (1, 7):
            moment = datetime(year, month, 15, tzinfo=zone)
            abbreviation = moment.tzname() or ""
            if abbreviation.isalpha():
                found[abbreviation.upper()][zone.key] = moment.utcoffset() or timedelta(0)
    return dict(found)


@cache
def _places() -> dict[str, str]:
    """Zones by their names and by their places, in lower case: america/new_york and new york."""
    names = [zone.key for zone in _zones() if "/" in zone.key]
    last_parts = {name.rpartition("/")[2].replace("_", " "): name for name in names if not name.startswith("Etc/")}
    rails = {place: name for name, places in RAILS_PLACES.items() for place in places}
    return {text.lower(): name for text, name in ({name: name for name in names} | last_parts | rails).items()}
