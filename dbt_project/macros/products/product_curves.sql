{% macro product_curves(weeks, product, timezone=none) %}
{%- set count = (saved_options() if saved_options is defined else {}).get('curve_weeks', {}).get(this.name, 26) -%}
{{- config(meta={'labels': {}}) -}}

with products as ({{ lookback.first_weeks(weeks, product, count) }}),

shop_weeks as (
    select period_end, sum(sales) as sales, count_if(sales > 0) as selling from {{ weeks }} group by period_end
),

-- The whole shop's sales in the weeks that end with each one.
shop as (
    select period_end, collect_list(struct(sales, selling)) over (order by period_end rows {{ count - 1 }} preceding) as shop_sold
    from shop_weeks
),

-- A week counts for less where the rest of the shop was busy, and for more where it was quiet, by at most four times.
-- That is judged by the mean sales of a product, since a range that grows is no season.
seasons as (
    select
        *,
        transform(others, week -> least(greatest(coalesce(try_divide(week * {{ count }}, {{ lookback.total_of('others') }}), 1), 1 / 4), 4))
            as season
    from (
        select
            *,
            zip_with(shop_sold, sold, (week, own) -> (week.sales - own) / greatest(week.selling - int(own > 0), 1)) as others
        from products inner join shop using (period_end)
    )
),

corrected as (
    select *, {{ lookback.repaired_weeks('out_of_season') }} as corrected_curve
    from (select *, zip_with(sold, season, (week, factor) -> week / factor) as out_of_season from seasons)
)

select
    {{ adapter.quote(product) }},
    launch_week,
    {{ lookback.stamp(timezone) }} as known_at,
    {{ lookback.total_of('sold') }} as total_sales,
    ntile(4) over (order by {{ lookback.total_of('curve') }}, {{ adapter.quote(product) }}) as sales_quartile,
    size(filter(sold, (week, i) -> week != curve[i])) as stockouts,
    transform(curve, week -> week / array_max(curve)) as curve,
    transform(corrected_curve, week -> week / array_max(corrected_curve)) as corrected_curve
from corrected
{% endmacro %}
