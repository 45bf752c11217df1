"""Scores in this process and over HTTP. The model is the largest that training can choose: the 128-tree forest."""

import asyncio
import json
import re
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from feast import FeatureStore

from benchmarks import stores
from benchmarks.measuring import Comparison, Outcome, latencies, measure
from benchmarks.tables import Table
from benchmarks.workspaces import command
from lookback import engine
from lookback.modelling.calibration import Calibration
from lookback.modelling.card import Card
from lookback.modelling.conditions import Eligibility
from lookback.modelling.predictors import Average
from lookback.modelling.saved import SavedModel
from lookback.scoring.online import Scorer
from lookback.workspace import Workspace

MODEL = "forest"
CONNECTIONS = 8
LOAD_SECONDS = 4


def compare(workspace: Workspace, table: Table, baselines: bool) -> Iterator[Comparison]:
    theirs = measure(_fit_and_transform, workspace, table, uses_engine=True)
    engine.stop(workspace)
    yield Comparison("lookup plus score", measure(_score, workspace, table), "Spark transform", theirs)
    served = measure(_serve, workspace, table, True) if baselines else None
    yield Comparison("serve", measure(_serve, workspace, table, False), "feast serve", served)


def _percentiles(times: np.ndarray) -> dict[str, float]:
    return {"one entity, median ms": float(np.median(times)), "one entity, p99 ms": float(np.percentile(times, 99))}


def _fit_and_transform(workspace: Workspace, table: Table) -> Outcome:
    """Spark is handed the features, so its time has no lookup in it."""
    from pyspark.ml.linalg import Vectors

    from lookback.modelling.encoding import Encoding
    from lookback.modelling.export import export
    from lookback.modelling.learners import FOREST
    from lookback.modelling.mllib import fitted, spark_frame

    spark, store = engine.session(workspace), FeatureStore(str(workspace.feature_repo))
    instants = [table.sundays[-5], table.last_stamp]
    frame = pd.merge(pd.Series(table.asked, name=table.key), pd.Series(instants, name="event_timestamp"), how="cross")
    rows = store.get_historical_features(frame, table.references).to_df()
    before, latest = map(Encoding(table.features).of_frame, (rows[::2], rows[1::2]))
    preprocessing = FOREST.preprocess(before, list(range(len(table.features))))
    bought = (rows["recency_days"][1::2] <= 28).to_numpy()
    training = spark_frame(spark, preprocessing(before), workspace.data / "forest.parquet", label=bought)

    with fitted(FOREST.make(), training) as model:
        forest = export(model, preprocessing, before, workspace.data / "forest")

        def transform(turn: int) -> float:
            one = spark.createDataFrame([(Vectors.dense(preprocessing(latest[turn : turn + 1])[0]),)], ["features"])
            return float(model.transform(one).select("probability").collect()[0][0][1])

        figures = _percentiles(latencies(transform))
        eligible = np.flatnonzero(rows["recency_days"][1::2].notna())[:5]
        answer = {table.asked[turn]: transform(turn) for turn in eligible}
    anyone = (Eligibility.between("recency_days", reason="No purchase yet."),)
    card = Card(MODEL, table.dataset.view, table.key, tuple(table.features), anyone, gives_reasons=False)
    SavedModel(card, Average((forest,)), Calibration()).write(workspace.models / MODEL)
    return Outcome(figures, answer)


def _score(workspace: Workspace, table: Table) -> Outcome:
    scorer, entities = Scorer.open(MODEL, workspace), [{table.key: customer} for customer in table.asked]
    figures = _percentiles(latencies(lambda turn: scorer.score([entities[turn % len(entities)]])))
    return Outcome(figures, {score[table.key]: score["probability"] or np.nan for score in scorer.score(entities)})


def _serve(workspace: Workspace, table: Table, stock: bool) -> Outcome:
    """Feast returns features and we return scores, so the answer is only who was found."""
    if stock:
        program = command("feast", "serve", "--host", "127.0.0.1", "--no-access-log", "--workers", 2)
        program += ["--max-requests", "0", "--max-requests-jitter", "0", "--port"]
        folder, path = workspace.data / "stores" / "sqlite_True", "/get-online-features"
    else:
        program, folder, path = command("lookback", "serve", "--port"), workspace.root, f"/score/{MODEL}"

    def request(ids: list[str]) -> bytes:
        theirs = {"features": table.references, "entities": {table.key: ids}}
        ours = {"entities": [{table.key: entity_id} for entity_id in ids]}
        body = json.dumps(theirs if stock else ours)
        head = (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        )
        return f"{head}\r\n\r\n{body}".encode()

    figures, customers = {}, table.asked
    with stores.listening(program, folder) as port:
        for size in (1, 100):
            requests = [request(customers[start : start + size]) for start in range(0, len(customers) - size + 1, size)]
            _, last = asyncio.run(_load(port, requests[:1], 2))  # also warms every worker
            figures[f"{size} at a time, requests/s"], _ = asyncio.run(_load(port, requests, LOAD_SECONDS))
    found = last["results"][1]["statuses"].count("PRESENT") if stock else sum(bool(s["as_of"]) for s in last["scores"])
    return Outcome(figures, {"found": found})


async def _load(port: int, requests: list[bytes], seconds: float) -> tuple[float, Any]:
    """Requests a second over kept-alive connections, and the last answer."""
    done, body = 0, b""

    async def client(deadline: float) -> None:
        nonlocal done, body
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while True:
            writer.write(requests[done % len(requests)])
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(body.decode())
            done += 1
            if time.perf_counter() > deadline:
                return writer.close()

    start = time.perf_counter()
    await asyncio.gather(*(client(start + seconds) for _ in range(CONNECTIONS)))
    return done / (time.perf_counter() - start), json.loads(body)
