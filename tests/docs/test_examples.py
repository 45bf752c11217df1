"""The tutorial, the how-to pages and the reference's examples, as they are written, from a wheel and on real data."""

import os
import re
import subprocess
import sys
import sysconfig

import pandas as pd
import pytest

import processes
from lookback import engine
from lookback.workspace import Workspace

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """An environment that borrows its dependencies from this one, but has Lookback from a wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    pip, python = [sys.executable, "-m", "pip", "--quiet"], folder / "venv" / "bin" / "python"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, processes.CHECKOUT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *folder.glob("*.whl")], check=True)
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in subprocess.check_output([python, "-c", "import lookback; print(lookback)"], text=True)
    return python


@pytest.fixture(scope="module")
def shell(python, tmp_path_factory):
    """Run a script that must succeed, and return all that it printed."""

    def run(script, folder):
        output = tmp_path_factory.mktemp("shell") / "output"
        command = ["bash", "-ec", f"exec >'{output}' 2>&1\n{script}"]
        variables = {"PATH": f"{python.parent}:{os.environ['PATH']}", "no_proxy": "*", "JAVA_TOOL_OPTIONS": ""}
        with processes.running(command, folder, **variables) as bash:
            assert bash.wait() == 0, output.read_text()
        return output.read_text()

    return run


@pytest.fixture(scope="module")
def tutorial(shell, tmp_path_factory):
    """The workspace that the tutorial leaves, and what its commands printed."""
    folder = tmp_path_factory.mktemp("tutorial")
    script = "\n".join(processes.blocks("tutorial.md", "sh")).replace("8000", str(processes.free_port()))
    try:
        yield Workspace(folder / "shop"), shell(script, folder)
    finally:
        engine.stop(Workspace(folder / "shop"))


def test_the_tutorial(tutorial):
    workspace, output = tutorial
    assert re.search(r'"household_id":"1","probability":0\.\d+', output)
    scores = pd.read_csv(workspace.root / "scores.csv")
    assert len(scores) == 2469
    assert 0.92 < float(re.search(r"Model +(0\.\d+)", output)[1]) < 0.95
    assert set(scores["as_of"]) == {"2018-01-01 00:00:00+00:00"}


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("plain-table", "Saved has_kids"),
        ("several-tables", "Saved lapses"),
        ("own-labels", "Saved redeems"),
        ("own-model", "Saved big_spender: RandomForestClassifier"),
        ("cluster", "Saved big_spender: MLlib"),
    ],
)
def test_a_how_to_page(tutorial, shell, page, printed):
    """A page's Python runs before its commands. The nightly job needs a database, and has a test of its own."""
    workspace, _ = tutorial
    (workspace.root / "page.py").write_text("\n".join(processes.blocks(f"how-to/{page}.md", "python")))
    script = "\n".join(["python page.py", *processes.blocks(f"how-to/{page}.md", "sh")])
    assert printed in shell(script, workspace.root)


def test_the_examples_of_the_python_api(tutorial, shell):
    workspace, _ = tutorial
    (workspace.root / "examples.txt").write_text("\n".join(processes.blocks("reference/python.md", "pycon")))
    assert re.search(r"\n[1-9]\d+ passed", shell("python -m doctest -v examples.txt", workspace.root))


def test_the_examples_of_the_macros(tutorial, shell):
    workspace, _ = tutorial
    examples = processes.blocks("reference/macros.md", "sql")
    files = [workspace.dbt_project / example.split()[1] for example in examples]
    for file, example in zip(files, examples, strict=True):
        file.write_text(example)
    try:
        shell("\n".join([*processes.blocks("reference/macros.md", "sh"), "lookback build"]), workspace.root)
    finally:
        for file in files:
            file.unlink()
    spark = engine.session(workspace)
    assert len(files) == 10
    assert [file.stem for file in files if spark.table(file.stem).isEmpty()] == []
