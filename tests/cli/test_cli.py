import subprocess
import sys


def test_help_imports_nothing_heavy():
    script = (
        "import sys, lookback.cli; print({'pyspark', 'feast', 'dbt', 'pandas', 'numpy', 'duckdb'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_outside_a_workspace(cli, tmp_path):
    result = cli("build", cwd=tmp_path)
    assert result.exit_code == 1
    assert "lookback init" in result.output


def test_init_copies_no_state_and_overwrites_nothing(cli, tmp_path):
    cli("init", tmp_path / "new").ok()
    script = tmp_path / "new" / "training" / "propensity.py"
    script.write_text("mine")
    assert cli("init", tmp_path / "new").exit_code == 1
    assert script.read_text() == "mine"
    assert not list(tmp_path.rglob("profiles.yml"))


def test_an_unknown_study(cli):
    assert "churn, fad, propensity" in cli("train", "nothing").refusal()


def test_simulation_is_seeded_and_spares_real_files(cli, tmp_path):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("simulate", "retail", "--out", tmp_path / folder, "--customers", 20, "--seed", seed).ok()
    a, b, c = ((tmp_path / folder / "rw_sales.csv").read_text() for folder in "abc")
    assert a == b != c
    (tmp_path / "a" / "_simulated.txt").unlink()
    assert "not simulated" in cli("simulate", "retail", "--out", tmp_path / "a").refusal()
