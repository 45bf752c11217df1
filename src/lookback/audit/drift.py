"""How today's input, features and scores differ from what a model learned on. Change is a notice, never a fault."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
import pandas as pd
from feast import FeatureStore, FeatureView

from lookback.audit import outcomes
from lookback.audit.findings import Finding, Verdict
from lookback.errors import LookbackError, listed
from lookback.modelling.reference import Reference, stability_index
from lookback.modelling.saved import SavedModel
from lookback.reports import figures
from lookback.reports.comparisons import bars
from lookback.reports.holes import holes
from lookback.scoring.latest import Latest
from lookback.scoring.meaning import require_same_features
from lookback.store import queries
from lookback.tasks.views import CALENDAR, View
from lookback.workspace import Workspace

ENTITIES = 50_000
FEWEST_ENTITIES = 100  # below this, chance alone gives an index of about 0.1
LARGE_SHIFT = 0.25
SCORE = "(score)"


def check(
    workspace: Workspace, store: FeatureStore, views: Sequence[FeatureView], models: Sequence[SavedModel]
) -> Iterator[Finding]:
    for view in views:
        table = queries.Table.of(view)
        if "event_time" in table.source.tags:
            yield from _input(view.name, View(workspace, view.name, table).events_per_day())
    for model in models:
        try:
            require_same_features(workspace, store, model)
            latest = Latest.open(workspace, store, model.card)
        except LookbackError as error:
            yield Finding(Verdict.SKIPPED, f"Drift was not measured. {error}")
            continue
        if model.reference:
            yield _features(latest, model, model.reference)
        yield outcomes.check(workspace, model)


def drops(events_per_day: pd.Series) -> list[datetime]:
    """The first day of each week with under half of the median of the eight before. Weeks count back from the end."""
    whole_weeks = events_per_day.iloc[len(events_per_day) % 7 :]
    starts = whole_weeks.index[::7]
    weeks = pd.Series(whole_weeks.to_numpy().reshape(-1, 7).sum(axis=1), index=starts)
    usual = weeks.shift().rolling(8, min_periods=4).median()
    return list(starts[(weeks < usual / 2) & (usual >= 20)])


def _input(view: str, events: pd.Series) -> Iterator[Finding]:
    if events.empty:
        yield Finding(Verdict.SKIPPED, f"The input of {view} is not a table, so it was not checked for holes.")
        return
    gaps = holes(events)
    parts = [f"no events from {first:%Y-%m-%d} to {last:%Y-%m-%d}" for first, last in gaps]
    parts += [f"under half the usual events in the week from {day:%Y-%m-%d}" for day in drops(events)]
    text = f"The input of {view} has {listed(parts[::-1]) or 'no holes and no sudden drops'}."
    yield Finding(
        Verdict.NOTICE if parts else Verdict.OK, text, figures={f"input_{view}": figures.volume(events, gaps)}
    )


def _features(latest: Latest, model: SavedModel, reference: Reference) -> Finding:
    card = model.card
    matrix = latest.matrix(ENTITIES)
    matrix = matrix[model.eligible(matrix)]
    if len(matrix) < FEWEST_ENTITIES:
        return Finding(Verdict.SKIPPED, f"{card.name} has {len(matrix)} entities to score now, too few to show drift.")
    now = reference.shares_of(matrix, model.predict(matrix)[model.score_name])
    table = pd.DataFrame(
        {
            "feature": [*card.features, SCORE],
            "psi": list(map(stability_index, reference.shares, now)),
            "null_rate_in_training": [share[-1] for share in reference.shares],
            "null_rate_now": [share[-1] for share in now],
            "importance": [*model.predictor.importances, np.nan],
        }
    ).sort_values("psi", ascending=False, kind="stable")
    table = table[~table["feature"].isin(card.parameters.get("unused_features", ()))]
    is_calendar = table["feature"].str.rpartition(":")[2].isin(CALENDAR) & (not latest.table.is_static)
    moving = table[~is_calendar].set_index("feature")
    shifted = list(moving.index[moving["psi"] > LARGE_SHIFT])
    text = f"The score of {card.name} has a stability index of {moving['psi'][SCORE]:.2f} against its training rows. "
    text += f"Above {LARGE_SHIFT}: {listed(shifted)}." if shifted else f"No feature is above {LARGE_SHIFT}."
    spec = ",.2f" if model.regressor else ".1%"
    bins = [f"up to {edge:{spec}}" for edge in reference.edges[-1]] + ["higher"]
    spread = pd.DataFrame({"Training": reference.shares[-1][:-1], "Now": now[-1][:-1]}, bins)
    drawn = {
        f"psi_{card.name}": bars(moving[["psi"]].head(15), "Population stability index", reference=LARGE_SHIFT),
        f"scores_{card.name}": bars(spread, f"Share of the entities with such a {model.score_name}"),
    }
    verdict = Verdict.NOTICE if shifted else Verdict.OK
    # Totals that grow with time always shift, so only the score's shift calls for training.
    drifted = card.name if SCORE in shifted else None
    charts = {name: figure for name, figure in drawn.items() if figure}
    return Finding(verdict, text, tables={f"drift_{card.name}": table}, figures=charts, drifted=drifted)
