{% macro product_curves(weeks, product, timezone=none) %}
{{- config(meta={'labels': {}}) -}}
select
    {{ adapter.quote(product) }},
    launch_week,
    {{ lookback.stamp(timezone) }} as known_at,
    aggregate(sold, 0L, (total, week) -> total + week) as total_sales,
    ntile(4) over (order by aggregate(curve, 0d, (total, week) -> total + week), {{ adapter.quote(product) }}) as sales_quartile,
    size(filter(sold, (week, i) -> week != curve[i])) as stockouts,
    transform(curve, week -> week / array_max(curve)) as curve
from ({{ lookback.first_weeks(weeks, product, 26) }})
{% endmacro %}
