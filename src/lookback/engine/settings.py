"""Spark's settings, and the dbt profile that matches them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import psutil
import yaml

from lookback.workspace import Workspace

MIB = 2**20
SCRATCH = "scratch"  # a dbt target and its schema, for trial builds that must not touch the real tables
CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))

VARIABLES = {"LOOKBACK_SPARK_MASTER": "spark.master", "LOOKBACK_SPARK_SECRET": "spark.authenticate.secret"}

# What results depend on. Each session sets them too, for an engine that is run elsewhere.
SESSION = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # Partitions are found by listing folders, which is far quicker than asking the metastore.
    "spark.sql.hive.manageFilesourcePartitions": "false",
}

JVM_OPTIONS = (
    "-Duser.timezone=UTC",
    "-Dfile.encoding=UTF-8",
    "-Dlog4j2.configurationFile=file:log4j2.properties",
    "-Djava.io.tmpdir=scratch",
    "-Dhive.server2.custom.authentication.class=TokenCheck",  # Hive reads this one from system properties alone
    "-XX:+UseParallelGC",
    "-XX:MetaspaceSize=400m",  # Spark has that much in classes, and each step up to it is a full collection
    # On few cores the optimizing compiler competes with the query, so it gets only code that is really hot.
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=400000",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:+IgnoreUnrecognizedVMOptions",  # the next is Linux's alone
    "-XX:+UseTransparentHugePages",
)


@dataclass(frozen=True)
class Address:
    """Spark Connect's URL, and the Thrift server as a dbt profile names it. Both hold secrets."""

    connect: str = field(repr=False)
    thrift: dict[str, Any] = field(repr=False)

    @property
    def server_side_parameters(self) -> dict[str, str]:
        """Spark's Thrift server ignores a setting that lacks the prefix."""
        given = self.thrift.get("server_side_parameters") or {}
        needed = {f"set:hiveconf:{name}": value for name, value in SESSION.items()}
        return {name: str(value) for name, value in given.items()} | needed


def heap_mib() -> int:
    """Two fifths of the memory of the machine or container, which leaves room for Python and the page cache."""
    limits = [int(text) for path in CGROUP_LIMITS if path.exists() and (text := path.read_text().strip()).isdigit()]
    return max(1024, min([psutil.virtual_memory().total, *limits]) * 2 // 5 // MIB)


def spark_conf(workspace: Workspace, thrift_port: int, connect_port: int) -> dict[str, str]:
    """Relative paths start at the engine's folder, so that the workspace's own path needs no escaping."""
    cores = os.cpu_count() or 1
    defaults = {
        "spark.master": "local[*]",
        "spark.app.name": "lookback",
        "spark.driver.memory": f"{heap_mib()}m",
        "spark.driver.maxResultSize": "0",
        "spark.local.dir": "scratch",
        "spark.connect.session.manager.defaultSessionTimeout": "7d",  # a user's notebook may pause for long
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(workspace.warehouse),
        "spark.sql.shuffle.partitions": str(2 * cores),
        # Events grow a hundredfold into feature rows, which a task should be able to sort in memory.
        "spark.sql.adaptive.coalescePartitions.initialPartitionNum": str(max(64, 4 * cores)),
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": "4m",
        "spark.sql.autoBroadcastJoinThreshold": f"{heap_mib() // 128}m",  # with 8 GiB, a frame of a million rows
        # Feature rows come out by entity. These let a frame join them there, so that they are neither moved nor sorted.
        "spark.sql.requireAllClusterKeysForCoPartition": "false",
        "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "32m",
        "spark.shuffle.sort.bypassMergeThreshold": "8",
        # Fused code for a wide row is one method, too long for the JIT. Unfused, Spark splits it into short ones.
        "spark.sql.codegen.maxFields": "40",
        "spark.sql.codegen.hugeMethodLimit": "8000",
        "spark.sql.codegen.cache.maxEntries": "1000",
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",
        # dbt replaces tables from its own sessions, so no other session may remember their files.
        "spark.sql.filesourceTableRelationCacheSize": "0",
        "spark.sql.hive.filesourcePartitionFileCacheSize": "0",
        "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
        # The metastore is in this JVM, so a failure of it does not pass by waiting.
        "spark.hadoop.hive.hmshandler.retry.attempts": "1",
        "spark.hadoop.hive.hmshandler.retry.interval": "100ms",
        # Each new thread of the Thrift server opens the metastore anew, which is a fifth of a short statement's work.
        "spark.hadoop.hive.server2.async.exec.threads": str(max(8, cores)),
        "spark.hadoop.hive.server2.async.exec.keepalive.time": "1d",
        "spark.hadoop.hive.exec.scratchdir": "scratch/hive",
        "spark.hadoop.hive.server2.logging.operation.enabled": "false",
    }
    access = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(connect_port),
        "spark.port.maxRetries": "0",
        "spark.hadoop.hive.server2.thrift.bind.host": "127.0.0.1",
        "spark.hadoop.hive.server2.thrift.port": str(thrift_port),
        "spark.hadoop.hive.server2.enable.doAs": "false",
        "spark.hadoop.hive.server2.authentication": "CUSTOM",
    }
    own = {name: str(value) for name, value in workspace.settings("spark.yaml").items()}
    own |= {name: os.environ[variable] for variable, name in VARIABLES.items() if os.environ.get(variable)}
    own |= _lists(workspace, own)
    loopback = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    master = own.get("spark.master", "local")
    if master.startswith("local"):
        return defaults | SESSION | own | access | loopback | {"spark.authenticate": "true"}
    cluster = {
        "spark.authenticate": str("spark.authenticate.secret" in own).lower(),
        "spark.executor.memory": os.environ.get("LOOKBACK_EXECUTOR_MEMORY") or "1g",
        "spark.sql.adaptive.coalescePartitions.initialPartitionNum": "512",
        "spark.sql.autoBroadcastJoinThreshold": "10m",
    }
    cluster |= loopback if urlparse(master).hostname in ("127.0.0.1", "localhost") else {}
    return defaults | SESSION | cluster | own | access


def _lists(workspace: Workspace, own: dict[str, str]) -> dict[str, str]:
    """The settings that list things. What the user names comes after what the engine needs, and replaces none of it."""
    class_path = [
        str(workspace.root / entry) for entry in own.get("spark.driver.extraClassPath", "").split(os.pathsep) if entry
    ]
    needed = {
        "spark.plugins": (",", ["org.apache.spark.sql.connect.SparkConnectPlugin"]),
        "spark.driver.extraJavaOptions": (" ", list(JVM_OPTIONS)),
        "spark.executor.extraJavaOptions": (" ", ["-Duser.timezone=UTC", "-Dfile.encoding=UTF-8"]),
    }
    lists = {name: separator.join(filter(None, [*items, own.get(name)])) for name, (separator, items) in needed.items()}
    return lists | {"spark.driver.extraClassPath": os.pathsep.join(["classes", *class_path])}


def dbt_profile(address: Address) -> str:
    output = {
        "type": "spark",
        "method": "thrift",
        "schema": "default",
        "threads": 4,
        "poll_interval": 0,  # the server holds each poll open, so waiting between them only adds delay
        **address.thrift,
        "server_side_parameters": address.server_side_parameters,
    }
    profile = {"lookback": {"target": "engine", "outputs": {"engine": output, SCRATCH: output | {"schema": SCRATCH}}}}
    return "# Written by `lookback engine start`. It holds the token: keep it out of git.\n" + yaml.safe_dump(profile)
