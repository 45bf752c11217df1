import os
import shutil
import socket
import subprocess

import numpy as np
import pandas as pd
import psutil
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import processes
from lookback.scoring import server


@pytest.fixture(scope="module")
def client(workspace, trained, tmp_path_factory):
    """`lookback serve` on a copy of the workspace that has no engine, no tables and no Java."""
    root = tmp_path_factory.mktemp("serving") / "copy"
    shutil.copytree(workspace.root, root, ignore=shutil.ignore_patterns("engine", "warehouse", "raw", "target"))
    with processes.serving(root, PATH="", JAVA_HOME=str(root)) as (process, client):
        yield client
        assert not psutil.Process(process.pid).children()


def ask(client, *ids):
    response = client.post(
        "/score/propensity_shop", json={"entities": [{"customer_id": entity_id} for entity_id in ids]}
    )
    assert response.status_code == 200, response.text
    return response.json()["scores"]


def test_online_scores_equal_the_ranked_list(client, cli, trained, tmp_path):
    cli("score", trained, "--out", tmp_path / "scores.parquet").ok()
    listed = pd.read_parquet(tmp_path / "scores.parquet").set_index("customer_id").sort_index()
    served = pd.DataFrame(ask(client, *map(str, range(1, 301)))).set_index("customer_id").sort_index()
    scored = served[served.reason.isna()]
    columns = ["probability", "expected_sales"]
    pd.testing.assert_frame_equal(scored[columns], listed[columns], atol=1e-9, rtol=0)
    assert set(pd.to_datetime(scored.as_of)) == set(listed.as_of)
    lapsed = served[served.as_of.notna() & served.reason.notna()]
    assert len(lapsed) > 0
    assert lapsed.probability.isna().all()


def test_an_unknown_entity_does_not_fail_the_batch(client):
    text, unknown, number, null = ask(client, "4", "nobody", 4, None)
    assert 0 < text["probability"] == number["probability"] < 1
    assert [response["probability"] for response in (unknown, null)] == [None, None]
    assert unknown["reason"].startswith("Unknown")
    assert ask(client) == []


@pytest.mark.parametrize(
    ("model", "body", "status", "message"),
    [
        ("nothing", '{"entities": []}', 404, "propensity_shop"),
        ("propensity_shop", '{"entities": [{"id": "7"}]}', 422, "needs the key customer_id"),
        ("propensity_shop", '{"entities": [{"customer_id": NaN}]}', 422, "entities.0.customer_id"),
        ("propensity_shop", '{"entities": [{"customer_id": "\\ud800"}]}', 422, "entities.0.customer_id"),
        ("propensity_shop", "{", 422, "JSON"),
        pytest.param(
            "propensity_shop", '{"entities": [' + "{}," * server.MAX_ENTITIES + "{}]}", 422, "at most", id="batch"
        ),
        pytest.param("propensity_shop", " " * (server.MAX_BODY_BYTES + 1), 413, "Too Large", id="body"),
    ],
)
def test_bad_requests_get_a_reason(client, model, body, status, message):
    response = client.post(f"/score/{model}", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, message in response.text) == (status, True), response.text


def test_health_and_openapi(client):
    assert "propensity_shop" in client.get("/health").json()["models"]
    assert "/score/{model}" in client.get("/openapi.json").json()["paths"]


def test_a_port_that_is_taken(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert result.exit_code == 1
    assert "already in use. Choose another with --port" in result.output


def test_a_page_that_points_its_own_name_at_loopback_is_refused(client):
    assert client.get("/health", headers={"Host": "shop.example"}).status_code == 400


def test_metrics_count_requests_and_entities(client):
    def sample(name, **labels):
        families = text_string_to_metric_families(client.get("/metrics").text)
        return sum(
            sample.value for f in families for sample in f.samples if (sample.name, sample.labels) == (name, labels)
        )

    def counts():
        requests = sample("lookback_requests_total", route="/score/{model}", status="200")
        return np.array([requests, sample("lookback_entities_total", model="propensity_shop", scored="false")])

    before = counts()
    ask(client, "4", "nobody", "nobody")
    assert list(counts() - before) == [1, 2]


@pytest.mark.slow
def test_schemathesis_finds_no_fault(client, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(
        'parameters."path.model" = "propensity_shop"\nchecks.negative_data_rejection.expected-statuses = ["4xx"]'
    )
    command = [processes.program("schemathesis"), "run", f"{client.base_url}/openapi.json", "--seed", "1", "-n", "50"]
    # Which key an entity needs depends on the model, so the schema accepts more than any one model does.
    command += ["--exclude-checks", "positive_data_acceptance"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*"})
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("key", ["", "short"])
def test_any_address_but_loopback_needs_a_key(cli, monkeypatch, key):
    monkeypatch.setenv("LOOKBACK_API_KEY", key)
    assert "Set LOOKBACK_API_KEY" in cli("serve", "--host", "0.0.0.0").refusal()


def test_with_a_key_only_its_holders_get_answers(workspace, trained):
    with TestClient(server.make_app(workspace, "k" * 16)) as keyed:
        for headers in ({}, {"Authorization": "Bearer " + "k" * 15}):
            assert keyed.post(f"/score/{trained}", json={"entities": []}, headers=headers).status_code == 401
            assert keyed.get("/metrics", headers=headers).status_code == 401
        assert keyed.get("/health").json() == {"status": "ok"}
        keyed.headers["Authorization"] = "Bearer " + "k" * 16
        assert ask(keyed, "4")[0]["probability"] > 0
