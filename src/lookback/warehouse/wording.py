"""Features in plain words, from the names that the macros give them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

UNITS = {"d": "day", "w": "week", "m": "month"}
WINDOW = r"\d+[dwm]"
RECENCY, MEAN_GAP = "recency_days", "mean_gap_days"
TENURE, ACTIVE_DAYS = "tenure_days", "active_days_lifetime"
SUBSCRIBED = "subscribed"
# By name: the title, and the topic that it shares with others.
TIMING = {
    RECENCY: ("days since the last {event}", RECENCY),
    "purchase_flag": ("{an_event} in the last {period}", "frequency"),
    "active_flag": ("{an_event} in the last {period}", "frequency"),
    "overdue": ("days since the last {event}, over the usual gap", RECENCY),
    TENURE: ("days since the first {event}", "tenure"),
    MEAN_GAP: ("usual days between {event}s", "gap"),
    "last_gap_days": ("days between the last two {event}s", "gap"),
    "gap_stddev_days": ("spread of the days between {event}s", "gap"),
    "last_order_sales": ("size of the last order", "aov"),
    "weekofyear": ("week of the year", "calendar"),
    "month": ("month", "calendar"),
    "year": ("year", "calendar"),
}
MEASURES = {
    "aov": "average order value",
    "aur": "average price of a unit",
    "upt": "units per order",
    "active_days": "days with {an_event}",
    "purchase_flag": "{period}s with {an_event}",
    "active_flag": "{period}s with {an_event}",
}
FREQUENCY = ("orders", "events", "active_days", "purchase_flag", "active_flag")
STATISTICS = {"sum": "total", "mean": "mean", "min": "least", "max": "greatest", "last": "last"}
# What follows a measure's name. The first that fits counts.
ENDINGS = {
    rf"_1[dwm]_over_({WINDOW})": "{measure} in the last {period} against the last {0}",
    rf"_({WINDOW})_over_({WINDOW})": "{measure} in the last {0} against the last {1}",
    rf"_({WINDOW})_perc": "share of {measure} in the last {0}",
    rf"_per_day_({WINDOW})": "{measure} a day in the last {0}",
    r"_per_day_lifetime": "{measure} a day since the start",
    r"_per_day": "{measure} a day in the last {period}",
    rf"_lag_({WINDOW})": "{measure} {0} ago",
    rf"_slope_({WINDOW})": "trend of {measure} in the last {0}",
    rf"_decayed_rate_({WINDOW})": "daily rate of {measure} over about {0}",
    rf"_decayed_({WINDOW})": "recent {measure}, with a half-life of {0}",
    r"_year_ago": "{measure} at this time last year",
    r"_lifetime": "{measure} since the start",
    rf"_({WINDOW})": "{measure} in the last {0}",
}


@dataclass(frozen=True)
class Wording:
    title: str  # such as "sales in the last 13 weeks"
    topic: str  # features that say much the same have one topic
    event: str  # what the events of its view are called


def describe(
    features: Sequence[str], headers: Mapping[str, str] | None = None, called: Mapping[str, str] | None = None
) -> dict[str, Wording]:
    """A feature of a further view is VIEW:NAME, and its title ends in the view's name.

    `headers` has the file's own name for some of them, whose capitals and spaces tell its words apart. `called` has
    longer words for some measures.
    """
    names_by_view: dict[str, list[str]] = {}
    for feature in features:
        view, _, name = feature.rpartition(":")
        names_by_view.setdefault(view, []).append(name)
    described = {}
    for view, names in names_by_view.items():
        for name, wording in _of_one_view(names, MEASURES | dict(called or {})).items():
            origin = f" ({spaced(view.removesuffix('_features'))})" if view and " " not in wording.event else ""
            feature = f"{view}:{name}" if view else name
            title = spaced(headers[feature]) if headers and feature in headers else wording.title
            described[feature] = Wording(title + origin, f"{view}:{wording.topic}", wording.event + origin)
    return described


def spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_\s]+", " ", name).lower().strip()


def _of_one_view(names: Collection[str], measures: Mapping[str, str]) -> dict[str, Wording]:
    if RECENCY not in names:  # no macro named these
        return {name: Wording(spaced(name), name, "event") for name in names}
    windowed = {found[1]: found[2] for name in names if (found := re.fullmatch(r"(.+)_\d+([dwm])", name))}
    event = _event([name for name in windowed if not re.fullmatch(r"active_(flag|days)|.+_over", name)])
    article = "an" if event[0] in "aeiou" else "a"
    words = {"event": event, "an_event": f"{article} {event}", "period": UNITS[next(iter(windowed.values()), "w")]}
    described = {}
    for name in names:
        title, topic = TIMING.get(name) or _of_a_measure(name, measures, is_windowed=name in windowed)
        described[name] = Wording(title.format(**words), topic, event)
    return described


def _event(measures: Sequence[str]) -> str:
    """A view that counts only `fuel_events`, as `ask` writes beside a task, is about those."""
    if len(measures) == 1 and measures[0].endswith("_events"):
        return spaced(measures[0]).removesuffix("s")
    return "order" if "orders" in measures else "event"


def _of_a_measure(name: str, measures: Mapping[str, str], *, is_windowed: bool) -> tuple[str, str]:
    """A measure's name alone stands for the last period, if it also comes with longer windows."""
    measure, pattern, spans = name, "{measure} in the last {period}" if is_windowed else "{measure}", []
    for ending, words in ENDINGS.items():
        if found := re.fullmatch(f"(.+?){ending}", name):
            measure, pattern, spans = found[1], words, [_span(window) for window in found.groups()[1:]]
            break
    stem, _, statistic = measure.rpartition("_")
    if stem and statistic in STATISTICS and pattern != "{measure}" and measure not in measures:
        measure, called = stem, f"{STATISTICS[statistic]} {spaced(stem)}"
    else:
        called = measures.get(measure, spaced(measure))
    return pattern.format(*spans, measure=called, period="{period}"), "frequency" if measure in FREQUENCY else measure


def _span(window: str) -> str:
    count, unit = int(window[:-1]), UNITS[window[-1]]
    return f"{count} {unit}s" if count > 1 else f"1 {unit}"
