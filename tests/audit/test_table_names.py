import pytest

from lookback.audit.table_names import named_tables


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("select a, b from {{ ref('x') }} as x join raw.orders using (id) order by a, b", ["raw.orders"]),
        ("select * from {{ ref('x') }} as x, later, (select 1, two from inner_one) as y", ["later", "inner_one"]),
        ("with step as (select * from parquet.`/lake/a b`) select * from step", ["parquet.`/lake/a b`"]),
        ("select 'from a' -- from b\n/* from c */ {# from d #} from {{ target.schema }}.e", []),
        ("select '--', 1 {% if x %} from one {% else %} from two {% endif %}", ["one", "two"]),
    ],
)
def test_tables_are_found_outside_text_comments_and_jinja(code, expected):
    assert named_tables(code) == expected
