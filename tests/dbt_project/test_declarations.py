import pytest

from lookback.errors import LookbackError
from lookback.warehouse import dbt


@pytest.mark.slow
@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("windows=[4], measures={'margin': 'sum(a) - sum(b)'}", "margin must add up over periods"),
        ("windows=[0], measures={'n': 'count(*)'}", "whole numbers of periods"),
        ("windows=[4], measures={'n': 'count(*)'}, ratios={'r': ['n', 'm']}", "uses m, which is not among"),
        (
            "windows=[4], measures={'n': 'count(*)'}, splits={'s': {'measure': 'n', 'by': 'k', 'values': ['A', 'a']}}",
            "cannot be called s_a",
        ),
    ],
)
def test_a_declaration_that_would_give_wrong_columns_is_refused(workspace, scratch_models, declared, message):
    sql = f"{{{{ rolling_features('events', entity='who', time='at', grain='week', {declared}) }}}}"
    with scratch_models(wrong=sql), pytest.raises(LookbackError, match=message):
        dbt.run(workspace, "parse")
