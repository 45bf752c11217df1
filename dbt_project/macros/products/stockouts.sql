{# A fall of over 80% and then a rise of over 50%. Below 5 sales, a week without any is ordinary luck. #}
{% macro is_stockout(before, now, after) -%}
    coalesce({{ before }} >= 5 and {{ now }} < 0.2 * {{ before }} and {{ after }} > 1.5 * {{ now }}, false)
{%- endmacro %}


{% macro repaired(before, now, after) -%}
    if({{ lookback.is_stockout(before, now, after) }}, ({{ before }} + {{ after }}) / 2, {{ now }})
{%- endmacro %}


{# An array of weekly sales, repaired. The last week never is, as that would take the week after. #}
{% macro repaired_weeks(sold) -%}
    transform({{ sold }}, (now, i) -> {{ lookback.repaired('get(%s, i - 1)' % sold, 'now', 'get(%s, i + 1)' % sold) }})
{%- endmacro %}


{# The sum of an array, in the type of its elements. #}
{% macro total_of(weeks) -%}
    aggregate({{ weeks }}, 0 * {{ weeks }}[0], (total, week) -> total + week)
{%- endmacro %}


{# Each product's first weeks as arrays: `sold` as they were, and `curve` repaired. #}
{% macro first_weeks(weeks, product, count) %}
    select *, {{ lookback.repaired_weeks('sold') }} as curve
    from (
        select
            {{ adapter.quote(product) }},
            launch_week,
            sort_array(collect_list(struct(age, sales))).sales as sold,
            max(channels) as channels,
            max(period_end) as period_end
        from {{ weeks }}
        where launch_is_visible and age < {{ count }}
        group by all
        having count(*) = {{ count }}
    )
{% endmacro %}
