{# All that decides the running totals of a model. #}
{% macro declare_totals(timeline, measures, columns, attributes=[]) %}
    {{ return({
        'timeline': timeline, 'measures': measures, 'columns': columns, 'attributes': attributes,
        'names': columns | map(attribute='name') | list,
    }) }}
{% endmacro %}


{# The `__next_day` of an entity's last row. #}
{% macro no_next_day() %}9999999{% endmacro %}


{#
  Steps that end in `totals`: a row for each entity and day with events before the date `as_of`. It holds the totals
  through `__day`, which stand until `__next_day` is over. Days are numbered from 1970-01-01.

  With a `restart`, only the events from `restart.day` on are summed, on top of the rows of `restart.totals`.
#}
{% macro running_totals(totals, as_of, restart=none) -%}
{%- set timeline = totals.timeline -%}
{{ lookback.daily_totals(totals, as_of, restart) }},

with_previous as (
    select
        *,
        {%- if totals.columns | selectattr('from_previous') | list %}
        max(__last_active_day) over (
            partition by {{ timeline.key }} order by __day rows between unbounded preceding and 1 preceding
        ) as __active_before,
        {%- endif %}
        {%- if totals.columns | selectattr('weighted') | list %}
        __day - min(__first_event_day) over (
            partition by {{ timeline.key }} order by __day rows unbounded preceding
        ) as __days_since_first,
        {%- endif %}
        lead(__day, 1, {{ lookback.no_next_day() }}) over (partition by {{ timeline.key }} order by __day) as __next_day
    {%- if restart %}
    from (
        select /*+ repartition({{ timeline.key }}) */ * from (
            select {{ timeline.key }}, __day, {{ totals.names | join(', ') }} from days
            union all
            select {{ timeline.key }}, __day, {{ totals.names | join(', ') }} from {{ restart.totals }}
        )
    )
    {%- else %}
    from days
    {%- endif %}
),

running as (
    select
        {{ timeline.key }},
        __day,
        __next_day
        {%- for column in totals.columns %},
        {{ lookback.running_value(column) }} as {{ column.name }}
        {%- endfor %}
    from with_previous
    window so_far as (partition by {{ timeline.key }} order by __day rows unbounded preceding)
),

-- Whole units are carried out of the millionths, which then take few values and store well.
totals as (
    select
        {{ timeline.key }},
        __day,
        __next_day
        {%- for column in totals.columns %},
        {% if column.millionths -%}
        {{ column.name }} + ({{ column.name }}__millionths - pmod({{ column.name }}__millionths, 1000000)) div 1000000 as {{ column.name }}
        {%- elif not loop.first and loop.previtem.millionths -%}
        pmod({{ column.name }}, 1000000) as {{ column.name }}
        {%- else -%}
        {{ column.name }}
        {%- endif %}
        {%- endfor %}
    from running
)
{%- endmacro %}


{% macro running_value(column) -%}
    {#- A stored row has its value already. -#}
    {%- set value = column.name if not column.from_previous
        else 'coalesce(%s, if(__last_active_day is null, null, %s))' % (column.name, column.from_previous) -%}
    {%- if column.running == 'sum' -%} sum(coalesce({{ value }}, 0)) over so_far
    {%- elif column.running == 'weighted_sum' -%} sum(coalesce({{ value }}, {{ column.weighted }}, 0)) over so_far
    {%- elif column.running == 'last' -%} last({{ value }}, true) over so_far
    {%- elif column.running -%} {{ column.running }}({{ value }}) over so_far
    {%- else -%} {{ value }}
    {%- endif -%}
{%- endmacro %}
