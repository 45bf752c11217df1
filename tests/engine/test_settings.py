"""What spark.yaml and engine.yaml ask for reaches Spark and dbt."""

import pyarrow as pa
import pytest
import yaml
from dbt.adapters.spark import connections
from thrift.transport.TSocket import TSocket

from lookback import engine
from lookback.engine import catalog, settings
from lookback.errors import LookbackError
from lookback.store.readers import SparkReader
from lookback.workspace import Workspace


def test_the_users_jars_plugins_and_java_options_join_the_engines_own(tmp_path):
    own = {
        "spark.driver.extraClassPath": "jars/delta.jar:/opt/jars/*",
        "spark.driver.extraJavaOptions": "-Dmine=1",
        "spark.plugins": "com.example.Mine",
    }
    (tmp_path / "spark.yaml").write_text(yaml.safe_dump(own))
    conf = settings.spark_conf(Workspace(tmp_path), 1, 2)
    assert conf["spark.driver.extraClassPath"] == f"classes:{tmp_path}/jars/delta.jar:/opt/jars/*"
    assert conf["spark.driver.extraJavaOptions"].split() == [*settings.JVM_OPTIONS, "-Dmine=1"]
    assert conf["spark.plugins"] == "org.apache.spark.sql.connect.SparkConnectPlugin,com.example.Mine"


def guest_of(workspace, root, **profile):
    address = engine.reach(workspace)
    given = {"connect": address.connect, "thrift": address.thrift | profile, "warehouse": str(workspace.warehouse)}
    (root / "engine.yaml").write_text(yaml.safe_dump(given))
    return Workspace(root)


def test_an_endpoint_takes_a_whole_dbt_profile(workspace, spark, tmp_path, monkeypatch):
    monkeypatch.setitem(settings.SESSION, "spark.needed", "by every session")
    profile = {"type": "spark", "method": "thrift", "schema": "theirs", "threads": 8, "connect_retries": 2}
    guest = guest_of(
        workspace, tmp_path, **profile, use_ssl=False, server_side_parameters={"set:hiveconf:spark.mine": 1}
    )
    address = engine.reach(guest)
    with catalog.statements(address) as run:
        assert run("set spark.mine") == [("spark.mine", "1")]
        assert run("set spark.needed") == [("spark.needed", "by every session")]
    output = yaml.safe_load(settings.dbt_profile(address))["lookback"]["outputs"]["engine"]
    assert (output["threads"], output["server_side_parameters"]) == (8, address.server_side_parameters)
    assert engine.session(guest).catalog.currentDatabase() == "theirs"
    assert spark.catalog.currentDatabase() == "default"
    for reader in map(SparkReader, (guest, workspace)):
        assert reader.table(f"select * from {reader.frame(pa.table({'x': [1]}))}").to_pydict() == {"x": [1]}
    engine.session(guest).stop()
    with pytest.raises(LookbackError, match="another `method`"):
        engine.reach(guest_of(workspace, tmp_path, method="odbc"))


def test_use_ssl_connects_through_dbts_tls_socket(workspace, tmp_path, monkeypatch):
    opened = []

    def plain_socket(host, port, ssl_context):  # the tests' engine has no certificate
        opened.append(port)
        return TSocket(host, port)

    monkeypatch.setattr(connections, "TSSLSocket", plain_socket)
    address = engine.reach(guest_of(workspace, tmp_path, use_ssl=True))
    with catalog.statements(address) as run:
        assert (run("select 1"), opened) == ([(1,)], [address.thrift["port"]])
