"""One build of every kind of task, and one training run of each that a test asks for."""

import json
import shlex
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from lookback import Task
from tasks import club

QUESTIONS = {
    "buys": "--on club --predict purchase --with members --with calls",
    "spends": "--on club --predict sales --within 8w",
    "fuels": """--on club --predict "count_if(Department = 'FUEL') > 0" --within 1m --where 'orders_13w >= 2'""",
    "odd": f"--on club --predict {shlex.quote(club.ODD_FUEL)} --within 1m --where 'orders_13w >= 2'",
    "largest": "--on club --predict 'max(amount) / count(distinct product_id)' --within 30d",
    "sells": "--on goods --predict 'sum(quantity)'",
    "answers": "--on club --labels answers.csv --within 10d --with members --confirm plan",
    "cheats": "--on club --predict sales --with totals",
    "linked": "--on club --predict purchase --where 'orders_52w > 0' --with goods --with members --with plans:plan",
    "quits": "--on passes --predict cancellation",
    "closes": """--on accounts --predict "Status = 'closed'" --without Margin""",
    "earns": """--on accounts --predict Margin --where "plan in ('basic', 'plus')" --without 'Exit Survey'""",
}
RETURNS = """{{ config(meta={'task': {'source': 'club', 'within': '14d'}}) }}
with visits as (select distinct member_id, event_time from {{ ref('stg_club__events') }}),
pairs as (
    select member_id, event_time, lead(event_time) over (partition by member_id order by event_time) as next_time
    from visits
)
select member_id, event_time as event_timestamp, coalesce(next_time < event_time + interval 13 days, false) as label
from pairs
where event_time + interval 15 days < (select max(event_time) from visits)
"""
DESCRIPTION = "version: 2\nmodels:\n  - name: returns\n    description: Another visit within <13> days of one.\n"


@dataclass(frozen=True)
class Outputs:
    folder: Path
    said: str

    @property
    def metrics(self):
        return json.loads((self.folder / "metrics.json").read_text())

    @property
    def page(self):
        return " ".join((self.folder / "report.html").read_text().split())

    def table(self, name):
        return pd.read_csv(self.folder / "tables" / f"{name}.csv")


@pytest.fixture(scope="package")
def asked(workspace, cli, shop, forget, tmp_path_factory):
    folder = tmp_path_factory.mktemp("club")
    for name in ("purchases", "products", "calls", "members", "totals", "accounts", "answers", "plans", "passes"):
        getattr(club, name.upper()).to_csv(folder / f"{name}.csv", index=False)

    def run(command):
        words = [folder / word if ".csv" in word else word for word in shlex.split(command)]
        cli(*words).ok()

    sales = f"--time at --amount paid --quantity quantity --timezone {club.ZONE}"
    run(f"add purchases.csv --name club --entity member_id {sales} --join products.csv:product_id")
    run(f"add purchases.csv --name goods --entity product_id {sales}")
    run(f"add calls.csv --name calls --entity member_id --time at --timezone {club.ZONE}")
    run("add members.csv --name members --entity member_id --static")
    run("add totals.csv --name totals --entity member_id --static")
    run("add accounts.csv --name accounts --entity account_id --static")
    run("add plans.csv --name plans --entity name --static")
    ends = "--entity holder_id --time day --kind kind --cancelled cancelled --ended 'Ran out'"
    run(f"add passes.csv --name passes {ends} --started bought")
    run(f"add passes.csv --name visits {ends}")
    for source in ("club", "goods", "calls", "passes", "visits"):
        run(f"complete {source} --before {club.END:%Y-%m-%d}")
    for name, question in QUESTIONS.items():
        run(f"ask {name} {question}")
    tasks = workspace.dbt_project / "models" / "tasks"
    (tasks / "returns.sql").write_text(RETURNS)
    (tasks / "far.sql").write_text(RETURNS.replace("13 days", "40 days"))
    (tasks / "early.sql").write_text(RETURNS.rpartition("where")[0])
    (tasks / "returns.yml").write_text(DESCRIPTION)
    cli("build").ok()
    yield
    shutil.rmtree(tasks)
    forget("plans", "passes", "visits")
    forget("club", "goods", "calls", "members", "totals", "accounts", "returns", "answers_labels", *QUESTIONS)


@pytest.fixture(scope="package")
def task(workspace, asked):
    return lambda name: Task.open(name, workspace)


@pytest.fixture(scope="package")
def answered(workspace, cli, asked, tmp_path_factory):
    """The outputs of a task's first run, in a copy that later runs leave alone."""
    options = {"closes": ["--without", "exit_survey"], "spends": ["--backtest", 2]}

    @cache
    def train(name):
        said = cli("train", name, *options.get(name, ())).ok().output
        cli("promote", name).ok()  # the made-up purchases are just what some baselines assume
        return Outputs(shutil.copytree(workspace.reports / name, tmp_path_factory.mktemp(name) / "report"), said)

    return train
