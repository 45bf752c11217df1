"""Hand-written dbt models of every sort, through the table materialization and into Feast."""

import json
import shutil
import subprocess
from contextlib import chdir

import pandas as pd
import pytest
from feast.repo_contents import RepoContents

import processes
from lookback.audit import agreement
from lookback.audit.findings import Verdict
from lookback.store import lineage, materialize
from lookback.store.definitions import from_dbt

pytestmark = pytest.mark.slow
ROW = "'a' as user, timestamp '2020-01-01' as event_timestamp"
VIEW = "meta={'feature_view': {'entities': ['user']}}"
MODELS = {
    "CustomerFeatures.sql": f"{{{{ config({VIEW}) }}}} select {ROW}, 1 as x",
    "segments.sql": f"{{{{ config({VIEW}, partition_by=['seg', 'odd', 'n']) }}}} "
    f"select {ROW}, '007' as seg, 'a/b=c' as odd, 3 as n",
    "in_orc.sql": f"{{{{ config({VIEW}, file_format='orc') }}}} select {ROW}, 2 as in_orc",
    "elsewhere.sql": f"{{{{ config({VIEW}, location_root='LAKE') }}}} select {ROW}, 4 as elsewhere",
    "no_entity.sql": "{{ config(meta={'feature_view': {}}) }} "
    "select timestamp '2020-01-01' as event_timestamp, 5 as rate",
    "priced.sql": f"{{{{ config({VIEW}) }}}} select {ROW}, price * {{{{ var('vat') }}}} as price "
    "from {{ ref('prices') }} -- {{ loaded_until() }} {{ env_var('SHOP_CURRENCY', 'EUR') }}",
    "granted.sql": "{{ config(grants={'select': ['analyst']}) }} select 1 as x",
    "in_delta.sql": "{{ config(file_format='delta') }} select 1 as x",
    # With no way to submit it, dbt stops short of looking for a cluster.
    "in_python.py": "def model(dbt, session):\n    dbt.config(submission_method='by_hand')\n    return session",
}
# Open-source Spark has neither grants nor constraints, so these say what would be sent.
MACROS = """
{% macro spark__call_dcl_statements(statements) %}{{ print(statements | join | trim) }}{% endmacro %}
{% macro spark__get_show_grant_sql(relation) %}
    select 'x' as Principal, 'select' as ActionType, 'TABLE' as ObjectType where false
{% endmacro %}
{% macro spark__persist_constraints(relation, model) %}{{ print('constraints of ' ~ relation) }}{% endmacro %}
"""
PROJECT = """
name: lookback
profile: lookback
flags: {send_anonymous_usage_stats: false}
models: {lookback: {+materialized: table, +file_format: parquet}}
vars: {vat: 2}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    files = {
        **{f"models/{name}": code.replace("LAKE", str(folder / "lake")) for name, code in MODELS.items()},
        "dbt_project.yml": PROJECT,
        "seeds/prices.csv": "price\n3\n",
        "macros/dcl.sql": MACROS,
        "macros/loaded_until.sql": "{% macro loaded_until() %}2020-01-01{% endmacro %}",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    shutil.copy(processes.CHECKOUT / "dbt_project" / "macros" / "project" / "table.sql", folder / "macros")
    return folder


@pytest.fixture(scope="module")
def output(workspace, spark, project):
    spark.sql("create table customerfeatures using parquet as select 'an earlier build' as x")
    command = [processes.program("dbt"), "build", "--profiles-dir", workspace.dbt_project]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout  # the Delta model and the Python model cannot be built here
    assert "ERROR=2 " in done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def definitions(workspace, project, output):
    def read():
        with chdir(workspace.feature_repo):
            return from_dbt(project)

    return read


@pytest.fixture(scope="module")
def served(make_store, definitions):
    store = make_store(definitions=lambda: definitions().values())
    for view in store.list_feature_views():
        materialize.publish(store, view)
    return store


def test_any_name_format_place_and_partition_is_served_as_it_was_built(served):
    expected = {"CustomerFeatures:x": 1, "in_orc:in_orc": 2, "elsewhere:elsewhere": 4}
    expected |= {"segments:seg": "007", "segments:odd": "a/b=c", "segments:n": 3}
    frame = pd.DataFrame({"user": ["a"], "event_timestamp": "2020-02-01"})
    for reference, value in expected.items():
        name = reference.partition(":")[2]
        assert served.get_historical_features(frame, [reference]).to_arrow()[name].to_pylist() == [value]
        assert served.get_online_features([reference], [{"user": "a"}]).to_dict()[name] == [value]


def test_the_audit_compares_a_view_with_no_entity(workspace, served):
    view = served.get_feature_view("no_entity")
    assert [finding.verdict for finding in agreement.check(workspace, served, [view], [])] == [Verdict.OK]
    served.write_to_online_store(view.name, pd.DataFrame({"event_timestamp": [pd.Timestamp("2020-01-01")], "rate": 6}))
    assert [finding.verdict for finding in agreement.check(workspace, served, [view], [])] == [Verdict.FAULT]


def test_feast_plans_only_what_has_changed(served, definitions):
    def planned(**changes):
        declared = definitions()
        vars(declared["view segments"]).update(changes)
        kinds = {"view": "feature_views", "service": "feature_services"}
        contents = RepoContents(**{name: [] for name in RepoContents._fields})
        for kind, field in kinds.items():
            getattr(contents, field).extend(found for name, found in declared.items() if name.startswith(kind))
        differences = served.plan(contents)[0].feast_object_diffs
        return [found.name for found in differences if found.transition_type.name == "UPDATE"]

    assert planned() == []
    assert planned(description="Edited") == ["segments"]


def test_the_table_materialization_keeps_what_dbt_sparks_does(project, output):
    assert "grant select on default.granted to `analyst`" in output
    assert "constraints of default.granted" in output
    assert "Submission method by_hand is not supported" in output
    sent = (project / "target" / "run" / "lookback" / "models" / "in_delta.sql").read_text()
    assert sent.split()[:7] == ["create", "or", "replace", "table", "default.in_delta", "using", "delta"]


def test_the_digest_follows_vars_seeds_and_the_environment_but_no_dates(
    workspace, project, output, tmp_path, monkeypatch
):
    project = shutil.copytree(project, tmp_path / "project")
    manifest = json.loads((project / "target" / "manifest.json").read_text())
    results = json.loads((project / "target" / "run_results.json").read_text())
    seen = set()

    def is_new():
        (project / "target" / "run_results.json").write_text(json.dumps(results))
        digest = lineage.view_digests(workspace, manifest, project)["priced"]
        new = digest not in seen
        seen.add(digest)
        return new

    assert is_new()
    assert "macro.lookback.loaded_until" in lineage.ancestry(manifest, "model.lookback.priced")
    manifest["macros"]["macro.lookback.loaded_until"]["macro_sql"] += "another night"
    results["args"]["vars"] = {"as_of": "2020-01-01", "horizons": [8]}
    (project / "dbt_project.yml").write_text(PROJECT.replace("vat: 2", "vat: 2, lookback: {as_of: 2020-01-02}"))
    assert not is_new()

    (project / "dbt_project.yml").write_text(PROJECT.replace("vat: 2", "vat: 3"))
    assert is_new()
    results["args"]["vars"] = {"vat": 4}
    assert is_new()
    monkeypatch.setenv("SHOP_CURRENCY", "USD")
    assert is_new()
    seed = manifest["nodes"]["seed.lookback.prices"]
    seed["checksum"]["checksum"] = "of other prices"
    assert is_new()
    seed |= {"root_path": str(project), "checksum": {"name": "path", "checksum": "seeds/prices.csv"}}  # over 1 MiB
    assert is_new()
    (project / "seeds" / "prices.csv").write_text("price\n4\n")
    assert is_new()
