"""One workspace and one real engine for the whole run."""

import io
import os
import shutil
from collections import defaultdict
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import servers
from lookback import engine
from lookback.cli import main
from lookback.engine import catalog
from lookback.simulate import retail
from lookback.store.repo import open_store
from lookback.workspace import generations, scaffold

RUNS_SLOW_TESTS = bool(os.environ.get("LOOKBACK_TEST_SLOW"))
# The tests' engines live for minutes, which is too short to repay Java's optimizing compiler and its class checks.
QUICK_JVM = [
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=300m",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
]

os.environ.setdefault("JAVA_TOOL_OPTIONS", " ".join(QUICK_JVM))
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--reverse", action="store_true", help="run the tests backwards, to find one that needs another")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a costly fixture go to one worker. Slow groups start first, so the workers end together."""
    if config.getoption("reverse"):
        items.reverse()
    with_a_model = {item.path for item in items if "trained" in item.fixturenames}
    with_tasks = {item.path for item in items if "asked" in item.fixturenames}
    groups = defaultdict(list)
    for item in items:
        if item.path in with_tasks:
            groups["tasks"].append(item)
        elif item.path in with_a_model:
            groups["trained"].append(item)
        else:
            groups[f"{item.path.parent.name}.{item.path.stem}"].append(item)

    def cost(name):
        on_the_engine = any({"shop", "spark"} & set(item.fixturenames) for item in groups[name])
        has_slow_tests = RUNS_SLOW_TESTS and any(item.get_closest_marker("slow") for item in groups[name])
        return name in ("trained", "tasks"), has_slow_tests, on_the_engine

    items.clear()
    for name in sorted(groups, key=cost, reverse=True):
        for item in groups[name]:
            item.add_marker(pytest.mark.xdist_group(name))
            items.append(item)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not RUNS_SLOW_TESTS:
        pytest.skip("LOOKBACK_TEST_SLOW is not set")


@dataclass(frozen=True)
class Result:
    exit_code: int
    output: str

    def ok(self):
        assert self.exit_code == 0, self.output
        return self

    def refusal(self):
        assert self.exit_code == 1, self.output
        return self.output


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    made = scaffold.init(tmp_path_factory.mktemp("workspace") / "my shop")  # users' paths have spaces
    (made.root / "spark.yaml").write_text("spark.driver.memory: 3g")  # up to four engines run at once
    yield made
    engine.stop(made)


@pytest.fixture(scope="session")
def spark(workspace):
    session = engine.session(workspace)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def cli(workspace):
    """Run a command as its entry point does. Any exception but an exit, a traceback to a user, fails the test."""

    def run(*arguments, cwd=workspace.root):
        output = io.StringIO()
        with chdir(cwd), redirect_stdout(output), redirect_stderr(output), pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        return Result(exit.value.code or 0, output.getvalue())

    return run


@pytest.fixture(scope="session")
def shop_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    retail.write(folder, retail.Shop(customers=300, weeks=80))
    return folder


@pytest.fixture(scope="session")
def add_shop(cli, shop_files):
    def add(root, name="shop"):
        columns = "--entity customer_id --time tran_dt --amount dollars --quantity qty --order order_id"
        cli("add", shop_files / "rw_sales.csv", "--name", name, *columns.split(), cwd=root).ok()

    return add


@pytest.fixture(scope="session")
def shop(cli, workspace, add_shop):
    add_shop(workspace.root)
    cli("build").ok()
    return "shop"


@pytest.fixture(scope="session")
def store(workspace, shop):
    return open_store(workspace)


@pytest.fixture(scope="session")
def trained(cli, shop):
    """The study's own learners are MLlib's, which take most of a minute, so only the full run has them."""
    learners = [] if RUNS_SLOW_TESTS else ["--learner", "linear"]
    cli("train", "propensity", "--on", shop, *learners).ok()
    return f"propensity_{shop}"


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public datasets, which are not part of the project."""
    if not (folder := os.environ.get("LOOKBACK_TEST_DATA")):
        pytest.skip("LOOKBACK_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def scratch_models(workspace):
    """Models that last for one `with` block, so that other tests' builds do not pay for them."""

    @contextmanager
    def write(**models):
        folder = workspace.dbt_project / "models" / "scratch"
        folder.mkdir()
        for name, sql in models.items():
            (folder / f"{name}.sql").write_text(sql)
        try:
            yield folder
        finally:
            shutil.rmtree(folder)

    return write


@pytest.fixture(scope="session")
def forget(workspace):
    """Remove sources that a test has loaded and models that it has saved, for the same reason."""

    def remove(*names):
        for name in names:
            shutil.rmtree(workspace.dbt_project / "models" / "added" / name, ignore_errors=True)
            for folder in (*workspace.raw.glob(name), *workspace.raw.glob(f"{name}_*"), *workspace.models.glob(name)):
                generations.remove(folder)
        catalog.tell_dbt(workspace)

    return remove
