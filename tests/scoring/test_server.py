import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pandas as pd
import psutil
import pytest

from lookback.scoring import server


@pytest.fixture(scope="module")
def client(workspace, trained, tmp_path_factory):
    """`lookback serve` on a copy of the workspace that has no engine, no tables and no Java."""
    root = tmp_path_factory.mktemp("serving") / "copy"
    shutil.copytree(workspace.root, root, ignore=shutil.ignore_patterns("engine", "warehouse", "raw", "target"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "lookback", "serve", "--port", str(port)]
    with (
        subprocess.Popen(command, cwd=root, env=os.environ | {"PATH": "", "JAVA_HOME": str(root)}) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.ConnectError):
                    client.get("/health")
                    break
                time.sleep(0.1)
            yield client
            assert not psutil.Process(process.pid).children()
        finally:
            process.terminate()


def ask(client, *ids):
    response = client.post("/score/propensity_shop", json={"entities": [{"customer_id": each} for each in ids]})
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
    assert [each["probability"] for each in (unknown, null)] == [None, None]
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
