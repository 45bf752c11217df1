"""The main reasons for a score: its largest SHAP values, in plain words."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lookback.errors import plural
from lookback.modelling.encoding import Encoding
from lookback.warehouse.wording import MEAN_GAP, RECENCY, describe

REASONS = 3


class Reasons:
    """Features of one topic, such as sales over several windows, count as one reason. The strongest stands for it."""

    def __init__(self, encoding: Encoding, flags: Sequence[str], headers: Mapping[str, str]) -> None:
        """`flags` are the features that are true or false."""
        self._encoding, self._flags = encoding, set(flags)
        self._features = list(encoding.features)
        self._wordings = describe(self._features, headers)
        _, self._topics = np.unique([self._wordings[name].topic for name in self._features], return_inverse=True)
        self._by_topic = np.argsort(self._topics, kind="stable")
        self._topic_starts = np.flatnonzero(np.diff(self._topics[self._by_topic], prepend=-1))
        self._timing = [self._timing_columns(name) for name in self._features]

    def __call__(self, matrix: np.ndarray, shap_values: np.ndarray) -> list[list[str]]:
        totals = np.add.reduceat(shap_values[:, self._by_topic], self._topic_starts, axis=1)
        topics = np.argsort(-np.abs(totals), axis=1, kind="stable")[:, :REASONS]
        directions = np.sign(np.take_along_axis(totals, topics, axis=1))
        in_topic = self._topics == topics[:, :, None]
        strongest = np.where(in_topic, shap_values[:, None, :] * directions[:, :, None], -np.inf).argmax(axis=2)
        return [
            [
                f"{self._fact(row, column)} ({'raises' if direction > 0 else 'lowers'} the score)"
                for column, direction in zip(columns, signs, strict=True)
                if direction
            ]
            for row, columns, signs in zip(matrix, strongest.tolist(), directions.tolist(), strict=True)
        ]

    def _timing_columns(self, feature: str) -> tuple[int, int] | None:
        """For a feature about the time since the last event: the columns of that time and of the usual gap."""
        view, colon, _ = feature.rpartition(":")
        recency, gap = f"{view}{colon}{RECENCY}", f"{view}{colon}{MEAN_GAP}"
        if not self._wordings[feature].topic.endswith(f":{RECENCY}") or gap not in self._features:
            return None
        return self._features.index(recency), self._features.index(gap)

    def _fact(self, row: np.ndarray, column: int) -> str:
        feature, value = self._features[column], float(row[column])
        wording = self._wordings[feature]
        if timing := self._timing[column]:
            return _since_last(wording.event, days=float(row[timing[0]]), usual_gap=float(row[timing[1]]))
        if feature in self._flags and not math.isnan(value):
            return f"{wording.title}: {'yes' if value else 'no'}"
        return f"{wording.title}: {self._encoding.shown(feature, value)}"


def as_columns(reasons: Sequence[Sequence[str]]) -> dict[str, list[str | None]]:
    """The reasons as the columns reason_1 to reason_3. A row may have fewer than three."""
    return {
        f"reason_{place + 1}": [own[place] if place < len(own) else None for own in reasons] for place in range(REASONS)
    }


def _since_last(event: str, *, days: float, usual_gap: float) -> str:
    if math.isnan(days):
        return f"no {event} so far"
    span = plural(round(days), "day")
    if math.isnan(usual_gap):
        return f"the only {event} was {span} ago"
    since = f"no {event} for {span}" if days > usual_gap else f"last {event} {span} ago"
    return f"{since}; usually every {usual_gap:,.0f}"
