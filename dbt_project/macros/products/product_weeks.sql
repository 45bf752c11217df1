{% macro product_weeks(sales, product, time, buyer=none, channel=none, quiet_weeks=8, timezone=none, quantity=none) %}
{%- set key = adapter.quote(product) -%}
{{- config(meta={'product_weeks': true}) -}}
with closed as (
    select {{ lookback.period_of('as_of', 'week') }} - 1 as last_period
    from (select {{ lookback.as_of_date(sales, time, timezone) }} as as_of)
),

weeks as (
    select
        cast({{ key }} as string) as __product,
        {{ lookback.period_of(lookback.day_of(adapter.quote(time), timezone), 'week') }} as __period,
        {{ 'double(sum(' ~ adapter.quote(quantity) ~ '))' if quantity else 'count(*)' }} as sales,
        {{ 'count(distinct ' ~ adapter.quote(buyer) ~ ')' if buyer else 0 }} as buyers,
        {{ 'size(collect_set(' ~ adapter.quote(channel) ~ '))' if channel else 1 }} as channels
    from {{ sales }}
    where {{ key }} is not null{% if quantity %} and {{ adapter.quote(quantity) }} > 0{% endif %}
    group by 1, 2
),

histories as (
    select
        __product,
        min(__period) as launch,
        min(min(__period)) over () as opening,
        map_from_entries(collect_list(struct(__period, struct(sales, buyers, channels)))) as week_of
    from weeks
    where __period <= (select last_period from closed)
    group by __product
),

grid as (
    select
        *,
        coalesce(try_element_at(week_of, period - 1).sales, 0) as before,
        coalesce(try_element_at(week_of, period).sales, 0) as sales,
        coalesce(try_element_at(week_of, period + 1).sales, 0) as after
    from (select *, (select last_period from closed) as last_period from histories)
    lateral view explode(sequence(launch, last_period)) as period
)

select
    __product as {{ key }},
    {{ lookback.period_last_day('period', 'week') }} as period_end,
    {{ lookback.period_start('launch', 'week') }} as launch_week,
    launch - opening >= {{ quiet_weeks }} as launch_is_visible,
    period - launch as age,
    sales,
    coalesce(try_element_at(week_of, period).buyers, 0) as buyers,
    coalesce(try_element_at(week_of, period).channels, 0) as channels,
    {{ lookback.is_stockout('before', 'sales', 'after') }} as is_stockout,
    {{ lookback.repaired('before', 'sales', 'after') }} as repaired_sales
from grid
{% endmacro %}
