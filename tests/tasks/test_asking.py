"""`lookback ask` refuses what it cannot answer, and then leaves nothing behind."""

import shlex

import pytest

from lookback.tasks.question import noun_of
from tasks import club


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("new --on club", "either --predict or --labels"),
        ("new --on clubs --predict purchase", "There is no source clubs"),
        ("buys --on club --predict purchase", "buys was asked before"),
        ("club_features --on club --predict purchase", "belongs to another"),
        ("../new --on club --predict purchase", "cannot be a name"),
        ("new --on club --predict 'sum(amonut)'", "Did you mean amount"),
        ("new --on club --predict 'amount > 5'", "aggregate"),
        ("new --on club --predict 'median(amount)'", "median"),
        ("new --on club --predict 'sum(amount'", "--predict"),
        ("new --on club --predict 'sum(amount); drop table x'", "--predict"),
        ("new --on club --predict 'sum((select 1))'", "--predict"),
        ("new --on club --predict 'sum(amount * rand())'", "on chance"),
        ("new --on club --predict purchase --within soon", "is no horizon"),
        ("new --on club --predict purchase --where 'length(plan) > 3'", "--where cannot take"),
        ("new --on calls --predict purchase --with goods", "pass --with goods:COLUMN"),
        ("new --on club --predict purchase --with club:product_id", "each source once"),
        ("new --on club --predict cancellation", "club has no cancellations"),
        ("new --on calls --predict sales", "calls has no sales"),
        ("new --on accounts --predict 'sum(fee)'", "an expression on one row"),
        ("new --on accounts --predict paper --within 4w", "no dates"),
        ("new --on members --predict newsletter --with club", "could have come after it"),
    ],
)
def test_a_question_that_cannot_be_asked(cli, workspace, asked, question, message):
    before = sorted((workspace.dbt_project / "models").rglob("*"))
    assert message.lower() in " ".join(cli("ask", *shlex.split(question)).refusal().lower().split())
    assert sorted((workspace.dbt_project / "models").rglob("*")) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("member_id,event_timestamp\nm001,2021-01-01", "label"),
        ("member_id,event_timestamp,label\nm001,2021-01-01,1\nm002,2021-01-01,", "have no label"),
        ("member_id,event_timestamp,label\nm001,2021-01-01,1\nm001,2021-01-01,0", "several labels for member_id m001"),
        ("member_id,event_timestamp,label\nm001,2021-01-01,maybe", "maybe"),
    ],
)
def test_a_faulty_file_of_labels(cli, workspace, asked, tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text + "\n")
    refusal = cli("ask", "new", "--on", "club", "--labels", tmp_path / "labels.csv", "--within", "4w").refusal()
    assert message in " ".join(refusal.split())
    assert not (workspace.raw / "new_labels").exists()


def test_text_in_a_question_stays_text(task):
    assert task("odd").question.predict == club.ODD_FUEL
    assert task("odd").dataset().test["label"].equals(task("fuels").dataset().test["label"])


def test_an_edited_question_needs_a_build(cli, workspace, asked):
    model = workspace.dbt_project / "models" / "tasks" / "odd" / "odd.sql"
    built = model.read_text()
    model.write_text(built.replace("'1m'", "'2m'"))
    try:
        assert "not been built as it now stands" in " ".join(cli("train", "odd").refusal().split())
    finally:
        model.write_text(built)


@pytest.mark.parametrize(
    ("key", "noun"),
    [
        ("customer_id", "customer"),
        ("CustomerID", "customer"),
        ("driverId", "driver"),
        ("users_id", "user"),
        ("id", "entity"),
    ],
)
def test_an_entity_is_called_by_its_key(key, noun):
    assert noun_of(key) == noun
