{% macro launch_features(sales, weeks, product, time, buyer=none, attributes=[], timezone=none) %}
{%- set key, day = adapter.quote(product), lookback.day_of('sales.' ~ adapter.quote(time), timezone) -%}
{%- set count = (saved_options() if saved_options is defined else {}).get('decision_weeks', {}).get(this.name, 5) -%}
{{- config(meta={'feature_view': {
    'entities': [product], 'timezone': timezone or 'UTC', 'not_features': ['launch_week'],
}, 'launch_features': {'weeks': count, 'attributes': attributes}}) -}}

with early as ({{ lookback.first_weeks(weeks, product, count) }}),

early_sales as (
    select /*+ broadcast(early) */
        early.{{ key }} as __product,
        {%- if buyer %}
        sales.{{ adapter.quote(buyer) }} as __buyer,
        {%- endif %}
        {%- for name in attributes %}
        sales.{{ adapter.quote(name) }},
        {%- endfor %}
        {{ day }} as __day
    from {{ sales }} as sales
    inner join early on cast(sales.{{ key }} as string) = early.{{ key }} and {{ day }} <= early.period_end
),
{% if buyer %}
-- Two units in one basket are one purchase: a repeat buyer comes back on another day.
buyers as (
    select __product, count(*) as buyers, avg(int(last_day > first_day)) as repeat_rate
    from (
        select __product, min(__day) as first_day, max(__day) as last_day
        from early_sales
        where __buyer is not null
        group by __product, __buyer
    )
    group by __product
),
{% endif %}
gaps as (
    select
        __product,
        {%- for name in attributes %}
        mode(cast({{ adapter.quote(name) }} as string), true) as {{ adapter.quote(name) }},
        {%- endfor %}
        try_divide(stddev_samp(gap), avg(gap)) as gap_variation
    from (select *, datediff(__day, lag(__day) over (partition by __product order by __day)) as gap from early_sales)
    group by __product
),

totals as (
    select *, array_max(curve) as peak, {{ lookback.total_of('curve') }} as total from early
)

select
    totals.{{ key }},
    {{ lookback.stamp(timezone) }} as event_timestamp,
    launch_week,
    {{ lookback.total_of('sold') }} as early_sales,
    {%- for week in range(count) %}
    curve[{{ week }}] as sales_w{{ week }},
    curve[{{ week }}] / peak as shape_w{{ week }},
    {%- endfor %}
    peak as peak_sales,
    array_position(curve, peak) - 1 as peak_week,
    try_divide(curve[1], curve[0]) as velocity_ratio,
    try_divide(curve[2], curve[1]) as acceleration,
    try_divide(curve[{{ count - 1 }}], curve[{{ count - 2 }}]) as latest_growth,
    peak / curve[0] as peak_to_w0_ratio,
    aggregate(transform(sort_array(curve), (week, i) -> (2 * i + 1 - {{ count }}) * week), 0d, (total, term) -> total + term)
        / ({{ count }} * total) as gini,
    channels,
    {%- if buyer %}
    coalesce(buyers.buyers, 0) as buyers,
    buyers.repeat_rate,
    {%- endif %}
    gaps.* except (__product)
from totals
{%- if buyer %}
left join buyers on totals.{{ key }} = buyers.__product
{%- endif %}
inner join gaps on totals.{{ key }} = gaps.__product
{% endmacro %}
