"""What a saved model says of itself: its question, its inputs, whom it scores and how it did."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lookback.modelling.conditions import Eligibility
from lookback.modelling.encoding import Encoding


@dataclass(frozen=True)
class Decision:
    """What to do about a score at or above the threshold, and about one below it."""

    threshold: float
    above: str
    below: str


@dataclass(frozen=True)
class Card:
    name: str
    view: str
    entity: str
    features: tuple[str, ...]  # those of its own view first, and then each other view's together, as VIEW:NAME
    eligibility: tuple[Eligibility, ...] = ()
    data_range: dict[str, Any] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    decision: Decision | None = None
    codes: dict[str, dict[str, int]] = field(default_factory=dict)  # the number that stands for each category's value
    code: dict[str, str] = field(default_factory=dict)  # the digest of each view's SQL
    version: int = 0
    dates: dict[str, str] = field(default_factory=dict)  # how each date becomes a number
    flags: tuple[str, ...] = ()  # the features that are true or false
    headers: dict[str, str] = field(default_factory=dict)  # of the features that are columns of a static file
    question: dict[str, Any] = field(default_factory=dict)  # what its task's labels meant when it was trained
    gives_reasons: bool = True  # unless the caller says otherwise
    links: dict[str, str] = field(default_factory=dict)  # each view of other entities, and the feature with its key

    @cached_property
    def views(self) -> list[str]:
        """The feature views that the model reads, with its own first."""
        further = (name.partition(":")[0] for name in (*self.features, *self.links.values()) if ":" in name)
        return list(dict.fromkeys([self.view, *further]))

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.features, self.codes, self.dates)

    @classmethod
    def of(cls, data: dict[str, Any], format_version: int) -> "Card":
        """The card in a model's file. Format 1 has only bounds as rules, and gives reasons only with its advice."""
        if format_version == 1:
            rules = [Eligibility.between(**rule) for rule in data["eligibility"]]
            data |= {"gives_reasons": data["decision"] is not None}
        else:
            rules = [Eligibility(**rule) for rule in data["eligibility"]]
        converted = {
            "features": tuple(data["features"]),
            "flags": tuple(data.get("flags", ())),
            "eligibility": tuple(rules),
            "decision": Decision(**data["decision"]) if data["decision"] else None,
        }
        return cls(**(data | converted))
