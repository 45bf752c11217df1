"""What a task asks, as its dbt model declares it under `meta.task`, and the words for that."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from lookback.errors import LookbackError
from lookback.modelling.splits import Horizon
from lookback.warehouse.wording import spaced

PEOPLE = re.compile(
    r"(customer|client|user|member|household|subscriber|account|student|enrol+ment|buyer|shopper|guest|visitor|player|"
    r"patient|donor|lead|contact|employee)$"
)


@dataclass(frozen=True)
class Question:
    source: str
    predict: str | None = None  # as the user wrote it
    sql: str | None = None  # the same, with a word such as `purchase` spelt out
    within: str | None = None
    where: str | None = None
    also: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    called: str | None = None
    related: Mapping[str, str] = field(default_factory=dict)  # sources of other entities, and the feature with each key

    @classmethod
    def of(cls, task: str, declared: Any) -> "Question":
        known = [part.name for part in fields(cls)]
        if not isinstance(declared, Mapping) or "source" not in declared or not set(declared) <= set(known):
            raise LookbackError(
                f"The meta.task of {task} needs a `source`, and may have: {', '.join(known[1:])}. It has: {declared}."
            )
        given = {name: declared.get(name) or () for name in ("also", "without", "confirmed")}
        lists = {name: (value,) if isinstance(value, str) else tuple(value) for name, value in given.items()}
        related = declared.get("related") or {}
        if not isinstance(related, Mapping):
            raise LookbackError(f"In the meta.task of {task}, `related` gives each source the feature with its key.")
        return cls(**{**declared, **lists, "related": related})

    @property
    def horizon(self) -> Horizon | None:
        return Horizon.parse(self.within) if self.within else None


@dataclass(frozen=True)
class Words:
    """For reports and messages."""

    one: str  # entity, such as "customer"
    title: str
    label: str  # the definition, as a sentence
    happened: str = "had a yes"  # completes "40% of the customers ..."
    positives: str = "yeses"
    negatives: str = "noes"
    quantity: str = "the label"  # for a number
    classes: tuple[str, str] = ("yes", "no")  # as the report's files name them
    columns: tuple[str, str] = ("label", "prediction")  # of test_predictions.csv

    @property
    def many(self) -> str:
        return plural(self.one)

    @property
    def act_on(self) -> str:
        return "contact" if PEOPLE.search(self.one) else "act on"

    @classmethod
    def of(cls, name: str, question: Question, key: str, description: str = "") -> "Words":
        one, horizon = question.called or noun_of(key), question.horizon
        ahead = f" in the next {horizon.in_words}" if horizon else ""
        title = f"{spaced(name).capitalize()}: a prediction for each {one}{ahead}"
        if question.sql is None:
            label = description or f"The labels are the column `label` of the dbt model {name}."
            return cls(one, title, label)
        over = f", over the {one}'s events in the {horizon} from each date" if horizon else ", on each row"
        words = cls(one, title, f"The label is `{question.sql}`{over}.")
        if horizon and question.predict in OUTCOMES:
            title, changes = OUTCOMES[question.predict]
            words = replace(words, title=title.format(many=words.many, one=one, ahead=ahead), **changes)
            if question.predict == "purchase" and PEOPLE.search(one):
                return replace(words, title=f"Which {words.many} will buy{ahead}?", **OF_BUYERS)
            return words
        return replace(words, quantity=str(question.predict))


OUTCOMES: dict[str | None, tuple[str, dict[str, Any]]] = {
    "purchase": (
        "Which {many} will have a purchase{ahead}?",
        {"happened": "had a purchase", "negatives": "others"},
    ),
    "lapse": (
        "Which {many} will have no purchase{ahead}?",
        {"happened": "lapsed", "positives": "lapses", "negatives": "others"},
    ),
    "cancellation": (
        "Which {many} will cancel{ahead}?",
        {"happened": "cancelled", "positives": "churners", "negatives": "stayers"},
    ),
    "sales": ("What will each {one}'s sales be{ahead}?", {"quantity": "sales"}),
}
OF_BUYERS: dict[str, Any] = {"happened": "bought", "positives": "buyers"}


def noun_of(key: str) -> str:
    """`customer_id`, `CustomerID` and `customers_key` are all a customer's."""
    words = re.sub(r"^id |( (id|key|no|nr|number|uuid)|(?<=\w{4})(id|num))$", "", spaced(key))
    noun = {"id": "entity", "uid": "user", "cust": "customer"}.get(words, words)
    return noun[:-1] if re.search(r"[^sui]s$", noun) else noun


def plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def is_same_entity(key: str, other: str) -> bool:
    """Whether two keys, by their names, can be those of one kind of entity, as `UserId`, `OwnerUserId` and `Id` can."""
    first, second = (noun_of(name).replace(" ", "") for name in (key, other))
    return "entity" in (first, second) or first.endswith(second) or second.endswith(first)
