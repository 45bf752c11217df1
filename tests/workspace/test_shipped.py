"""A workspace holds little but its user's files, and the shipped ones follow the installed version."""

import shutil

import pytest

from lookback.workspace import installed, raw_manifest, scaffold, shipped


@pytest.fixture
def own(tmp_path):
    return scaffold.init(tmp_path / "own")


@pytest.fixture
def later_version(tmp_path, monkeypatch):
    """Install a version in which every shipped file has one more line."""

    def install():
        root = tmp_path / "later"
        for folder in scaffold.FOLDERS:
            ignored = shutil.ignore_patterns(*scaffold.PRIVATE, "__pycache__", "added")
            shutil.copytree(installed.ROOT / folder, root / folder, ignore=ignored)
        for path in root.rglob("*.*"):
            path.write_text(path.read_text() + ("{# later #}\n" if path.suffix == ".sql" else "# later\n"))
        (root / "training" / "uplift.py").write_text("print('uplift')")
        monkeypatch.setattr(installed, "ROOT", root)
        monkeypatch.setattr(installed, "MODELS", root / "dbt_project" / "models")

    return install


def texts(workspace):
    files = (path for path in workspace.root.rglob("*") if path.is_file())
    return {path.relative_to(workspace.root).as_posix(): path.read_text() for path in files}


def pretend_to_load(workspace, table):
    (workspace.raw / table).mkdir(parents=True)
    (workspace.raw / table / raw_manifest.MANIFEST).touch()
    shipped.update(workspace)


def test_a_new_workspace_holds_settings_and_pointers(own):
    tracked = {name: text for name, text in texts(own).items() if "macros/shipped/" not in name}
    assert len(tracked) == 9
    assert sum(text.count("\n") for text in tracked.values()) < 120
    assert shipped.edited(own) == []


def test_a_datasets_models_come_with_its_data(own):
    pretend_to_load(own, "retail_sales")
    assert [folder.name for folder in (own.dbt_project / "models").iterdir()] == ["retail"]
    pretend_to_load(own, "telco_ibm")
    assert {folder.name for folder in (own.dbt_project / "models").iterdir()} == {"retail", "telco", "transfer"}


def test_an_upgrade_reaches_unedited_files_and_names_the_others(own, later_version, capsys):
    pretend_to_load(own, "retail_sales")
    retail, settings = own.dbt_project / "models" / "retail", own.dbt_project / "dbt_project.yml"
    (retail / "retail_features.sql").write_text((retail / "retail_features.sql").read_text().replace("52]", "104]"))
    (retail / "retail_labels.sql").unlink()
    settings.write_bytes(settings.read_bytes().replace(b"\n", b"\r\n"))  # as git on Windows checks it out
    shipped.eject(own, "training/churn.py")
    before = texts(own)

    later_version()
    shipped.update(own)
    after = texts(own)
    kept = ["dbt_project/models/retail/retail_features.sql", "training/churn.py"]
    assert ", ".join(kept) in capsys.readouterr().err
    assert [after[name] for name in kept] == [before[name] for name in kept]
    for name in ("dbt_project.yml", "models/retail/stg_retail__sales.sql", "macros/shipped/macros.sql"):
        assert "later" in after[f"dbt_project/{name}"].splitlines()[-1]
    assert after.keys() - before.keys() == {"training/uplift.py"}

    shipped.update(own)
    assert (texts(own), capsys.readouterr().err) == (after, "")


def test_a_users_macro_replaces_its_namesake_wherever_it_was_written(own):
    macros = own.dbt_project / "macros"
    gathered = macros / "shipped" / "macros.sql"
    gathered.write_text(gathered.read_text().replace("365.25 / 12", "30"))
    (macros / "mine.sql").write_text(
        "{% macro stamp(timezone) %}1{% endmacro %}{# {% macro day_of() %}{% endmacro %} #}"
    )
    shipped.update(own)
    assert (macros / "edited.sql").read_text() == "{% macro days_in_a_month() %}{{ return(30) }}{% endmacro %}\n"
    defined = [
        f"macro {name}(" in gathered.read_text() for name in ("days_in_a_month", "stamp", "day_of", "stamp_month")
    ]
    assert defined == [False, False, True, True]
    assert shipped.edited(own) == ["dbt_project/macros/edited.sql", "dbt_project/macros/mine.sql"]


def test_eject_never_replaces_an_edit(own, cli):
    cli("eject", "training/propensity.py", cwd=own.root).ok()
    assert "def main(" in (own.training / "propensity.py").read_text()
    assert "yours already" in cli("eject", "training/propensity.py", cwd=own.root).refusal()
    assert "Choose from: training/churn.py" in cli("eject", "../../etc", cwd=own.root).refusal()
