{# Steps that end in `days`: a row for each entity and day on which it has events, or an attribute of it changes. #}
{% macro daily_totals(totals, as_of, restart) -%}
{%- set timeline = totals.timeline -%}
events as (
    select
        *,
        {{ lookback.as_key(timeline.columns, timeline) }},
        unix_date({{ lookback.day_of(timeline.time, timeline.timezone) }}) as __day
        {%- for measure in totals.measures if measure.function == 'sum' and not measure.split %},
        cast(({{ measure.argument }}) as bigint) as __{{ measure.name }},
        cast(rint((({{ measure.argument }}) - __{{ measure.name }}) * 1e6) as bigint) as __{{ measure.name }}__millionths
        {%- endfor %}
    from {{ timeline.events }}
    where {{ lookback.has_key(timeline.columns) }} and {{ timeline.time }} < {{ lookback.midnight(as_of, timeline.timezone) }}
),

events_by_entity as (
    select
        *
        {%- for name, window in lookback.earlier_days(totals.measures, timeline).items() %},
        {{ window }} as {{ name }}
        {%- endfor %}
    from (select /*+ repartition({{ timeline.key }}) */ * from {{ lookback.events_since(restart, totals.measures, timeline) if restart else 'events' }})
),

event_days as (
    select
        {{ timeline.key }},
        __day
        {%- for column in totals.columns if column.daily %},
        {{ 'cast(null as int)' if column.from_previous else column.daily }} as {{ column.name }}
        {%- endfor %}
    from events_by_entity
    group by {{ timeline.key }}, __day
),

days as (
    select *
    from event_days
    {%- for table in totals.attributes %}
    full join {{ lookback.attribute_days(table, loop.index, timeline, as_of) }} using ({{ timeline.key }}, __day)
    {%- endfor %}
    {%- if restart %}
    where __day >= {{ restart.day }}
    {%- endif %}
)
{%- endmacro %}
