"""The study's two questions, and the words of each."""

from enum import StrEnum


class Outcome(StrEnum):
    PURCHASE = "purchase"
    LAPSE = "lapse"


WORDS = {
    Outcome.PURCHASE: {
        "study": "propensity",
        "event": "a purchase",
        "do": "buy",
        "doing": "buying",
        "did": "bought",
        "one": "buyer",
        "other": "non-buyer",
        "most_recent_first": "putting the most recent buyers first",
        "most_frequent_first": "putting the most frequent buyers first",
    },
    Outcome.LAPSE: {
        "study": "lapse",
        "event": "no purchase",
        "do": "lapse",
        "doing": "lapsing, with no purchase",
        "did": "lapsed",
        "one": "lapser",
        "other": "buyer",
        "most_recent_first": "putting the most recent buyers last",
        "most_frequent_first": "putting the most frequent buyers last",
    },
}
