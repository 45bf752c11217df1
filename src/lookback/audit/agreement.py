"""Whether what is served online is what the offline store holds."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd
from feast import FeatureStore, FeatureView
from feast.feature_view import DUMMY_ENTITY_ID, DUMMY_ENTITY_VAL

from lookback.audit.findings import Finding, Verdict
from lookback.errors import LookbackError
from lookback.modelling.saved import SavedModel
from lookback.scoring.latest import Latest
from lookback.scoring.listing import scored
from lookback.scoring.online import Scorer
from lookback.store import packing, queries
from lookback.store.lookups import table_of
from lookback.store.readers import fastest_reader
from lookback.workspace import Workspace

ENTITIES = 1000
COLUMNS = ["problem", "entity", "column", "offline", "online"]


def check(
    workspace: Workspace, store: FeatureStore, views: Sequence[FeatureView], models: Sequence[SavedModel]
) -> Iterator[Finding]:
    yield from (_values(workspace, store, view) for view in views if view.online)
    for model in models:
        try:
            yield _scores(workspace, store, model)
        except LookbackError as error:
            yield Finding(Verdict.FAULT, str(error))


def _values(workspace: Workspace, store: FeatureStore, view: FeatureView) -> Finding:
    table = queries.Table.of(view)
    with fastest_reader(workspace, [table.source]) as reader:
        latest = queries.latest(reader, table, None, None)
        offline = reader.table(f"select * from {queries.sampled(reader, table, latest, ENTITIES)} as s").to_pylist()
    offline = [row for row in offline if not table.ttl or datetime.now(UTC) - row["__stamp"] < table.ttl]
    names = list(table.features)
    problems: list[tuple[Any, ...]] = []
    keys = {key: [row[key] for row in offline] for key in table.keys}
    asked = keys or {DUMMY_ENTITY_ID: [DUMMY_ENTITY_VAL]}  # Feast's key of a view with no entity
    references = [f"{view.name}:{name}" for name in names]
    served = table_of(store.get_online_features(references, asked), names) if offline else ([], [])
    for row, stamp, values in zip(offline, *served, strict=True):
        entity = ", ".join(str(row[key]) for key in keys)
        seconds_ahead = (stamp or 0) // 10**6 - packing.micros(row["__stamp"]) // 10**6
        if stamp is None:
            problems.append(("missing", entity, None, None, None))
        elif seconds_ahead < 0:
            problems.append(("stale", entity, "stamp", row["__stamp"], datetime.fromtimestamp(stamp / 1e6, UTC)))
        elif seconds_ahead == 0 or view.stream_source is None:  # a stream's newer rows may be online alone
            pairs = zip(names, values, strict=True)
            problems += [
                ("mismatched", entity, name, row[name], pair) for name, pair in pairs if _differ(row[name], pair)
            ]
    return _finding(view.name, "values", len(offline), problems)


def _scores(workspace: Workspace, store: FeatureStore, model: SavedModel) -> Finding:
    card, scorer = model.card, Scorer(model, workspace, store)
    scorer.score([])  # it refuses here if its features have changed
    offline = [
        row
        for frame in Latest.open(workspace, store, card).frames(ENTITIES)
        for row in scored(model, frame).to_dict("records")
    ]
    problems = [
        ("missing" if served["reason"] else "mismatched", row[card.entity], name, row[name], served[name])
        for row, served in zip(offline, scorer.score(offline, reasons=False), strict=True)
        for name in (model.score_name, "expected_sales")
        if name in row and _differ(row[name], served[name])
    ]
    return _finding(card.name, "scores", len(offline), problems)


def _differ(offline: Any, online: Any) -> bool:
    if isinstance(offline, float) and math.isnan(offline):
        return online is not None
    if isinstance(offline, float) and online is not None:
        return not math.isclose(offline, online, rel_tol=1e-9, abs_tol=1e-12)
    return bool(offline != online)


def _finding(name: str, what: str, entities: int, problems: Sequence[tuple[Any, ...]]) -> Finding:
    if not entities:
        return Finding(Verdict.NOTICE, f"{name} has no current {what} to compare.")
    if not problems:
        return Finding(Verdict.OK, f"{name} has the same {what} online as offline, for {entities:,} entities.")
    affected = {(problem, entity) for problem, entity, *_ in problems}
    counts = Counter(problem for problem, _ in affected)
    kinds = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("mismatched", "missing", "stale"))
    text = f"{name} has other {what} online. Of {entities:,} entities: {kinds}. Run `lookback build --force`."
    return Finding(Verdict.FAULT, text, {f"online_{name}": pd.DataFrame(problems, columns=COLUMNS).astype(str)})
