"""A server through changes of its model, its values and its store."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest
from fastapi.testclient import TestClient

import processes
from lookback.errors import LookbackError
from lookback.modelling import samples, versions
from lookback.modelling.calibration import Calibration
from lookback.modelling.saved import SavedModel
from lookback.scoring import meaning, server
from lookback.scoring.online import Scorer
from lookback.store import materialize, repo
from lookback.store.repo import open_store

QUESTION = {"entities": [{"customer_id": "4"}]}


def publish(workspace):
    store = open_store(workspace)
    materialize.publish(store, store.get_feature_view("shop_features"))


def test_no_request_fails_through_materializing_a_new_model_and_a_rollback(workspace, cli, trained, forget):
    model = SavedModel.load(workspace, trained).with_card(name="swapped")
    versions.save(workspace, model)
    answers, over = [], threading.Event()

    def ask():
        while not over.is_set():
            answers.append(client.post("/score/swapped", json=QUESTION))

    def served(version):
        seen = len(answers)
        processes.wait_until(lambda: any(answer.json().get("version") == version for answer in answers[seen + 20 :]))

    with processes.serving(workspace.root) as (_, client), ThreadPoolExecutor() as pool:
        askers = [pool.submit(ask) for _ in range(4)]
        try:
            served(1)
            publish(workspace)
            versions.save(workspace, replace(model, calibration=Calibration(slope=0)))
            served(2)
            publish(workspace)
            assert "version 1" in cli("rollback", "swapped").ok().output
            served(1)
            assert "Its versions: 1, 2" in cli("rollback", "swapped").refusal()
        finally:
            over.set()
            for asker in askers:
                asker.result()
    forget("swapped")
    assert {answer.status_code for answer in answers} == {200}
    scores = {(answer.json()["version"], answer.json()["scores"][0]["probability"]) for answer in answers}
    assert scores == {(1, Scorer.open(trained, workspace).score(QUESTION["entities"])[0]["probability"]), (2, 0.5)}


def test_redis_going_away(workspace, trained, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOKBACK_ONLINE_STORE", f"redis://127.0.0.1:{(port := processes.free_port())}")
    with processes.redis(port, tmp_path):
        publish(workspace)
        client = TestClient(server.make_app(workspace), base_url="http://localhost")
        before = client.post(f"/score/{trained}", json=QUESTION).json()
    assert before["scores"][0]["probability"] > 0
    assert client.post(f"/score/{trained}", json=QUESTION).status_code == 503
    with pytest.raises(LookbackError, match="Redis, the online store, failed"):
        publish(workspace)
    with processes.redis(port, tmp_path):
        store = open_store(workspace)
        materialize.publish(store, store.get_feature_view("shop_features"), force=False)  # as a build does
        assert client.post(f"/score/{trained}", json=QUESTION).json() == before


@pytest.mark.parametrize("slow", ["redis", "a large batch", "a new model"])
def test_slow_work_holds_up_no_other_request(workspace, trained, tmp_path, monkeypatch, slow):
    entities = QUESTION["entities"] * (1000 if slow == "a large batch" else 1)
    if slow == "redis":
        monkeypatch.setenv("LOOKBACK_ONLINE_STORE", f"unix://{tmp_path}/never_reached")
    app, begun, other_answered = server.make_app(workspace), threading.Event(), threading.Event()
    if slow == "a new model":
        (workspace.models / trained / "model.json").touch()
    waits = []

    def held_up(self, entities, reasons=None):
        begun.set()
        waits.append(other_answered.wait(5))
        return []

    async def ask_both():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
            scores = asyncio.create_task(client.post(f"/score/{trained}", json={"entities": entities}))
            await asyncio.to_thread(begun.wait, 5)
            await client.get("/health")
            other_answered.set()
            return await scores

    monkeypatch.setattr(Scorer, "score", held_up)
    assert (asyncio.run(ask_both()).status_code, waits[0]) == (200, True)


def test_a_model_has_the_digest_of_the_table_that_it_learned_from(workspace, trained, monkeypatch):
    applied = repo.applied_digests(open_store(workspace))["shop_features"]
    assert SavedModel.load(workspace, trained).card.code == {"shop_features": applied}
    monkeypatch.setattr(meaning, "view_digests", lambda *_: {"shop_features": "edited, and not yet built"})
    assert "shop_features" not in meaning.built_digests(workspace)


@pytest.mark.slow
def test_a_redefined_feature_is_named_and_refused_until_the_edit_is_undone(workspace, cli, trained, tmp_path):
    model = workspace.dbt_project / "models" / "added" / "shop" / "shop_features.sql"
    before, scorer = model.read_text(), Scorer.open(trained, workspace)
    scores = scorer.score(QUESTION["entities"])
    staging = model.with_name("stg_shop__events.sql")
    probes = samples.read(workspace, scorer.model.card, samples.PROBES)
    everyone, left_out = staging.read_text(), max(set(probes["customer_id"]) - {"4"})
    model.write_text(before.replace("sum(quantity)", "sum(2 * quantity)"))
    try:
        assert "were redefined after its training: units, units_4w" in cli("build").ok().output
        assert "redefined" in cli("score", trained, "--out", tmp_path / "scores.csv").refusal()
        with pytest.raises(LookbackError, match="redefined"):
            scorer.score(QUESTION["entities"])
    finally:
        model.write_text(
            before.replace("measures={", "measures={'lines': 'count(*)',").replace(
                "ratios=", "trends=['sales'], ratios="
            )
        )
        staging.write_text(f"select * from ({everyone}) where customer_id != '{left_out}'")
        harmless = cli("build").ok().output
        after = scorer.score(QUESTION["entities"])
        model.write_text(before)
        staging.write_text(everyone)
        cli("build").ok()
    assert ("Warning" in harmless, after) == (False, scores)
