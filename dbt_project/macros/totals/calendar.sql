{#
  The step `calendar`: a row for each stamp after `first_day` and up to the date `as_of`.

  `edges` names the days at which a row reads the totals, each with its distance from the stamp in periods.
#}
{% macro calendar(timeline, edges, first_day, as_of) -%}
{%- set grain = timeline.grain -%}
{%- set closes_period = lookback.shifted_period('__day - 1', grain, 0) ~ ' < ' ~ lookback.shifted_period('__day', grain, 0) -%}
calendar as (
    select
        __day,
        {{ lookback.stamp(timeline.timezone) }} as event_timestamp,
        period_end,
        {{ lookback.stamp_month(timeline.timezone) }} as stamp_month,
        {%- if timeline.phases | length > 1 %}
        {{ 'pmod(__day + 4, 7)' if grain == 'week' else 'day(date_from_unix_date(__day)) - 1' }} as __phase,
        {%- endif %}
        {%- for name, periods in edges.items() %}
        {{ lookback.periods_from('__day', periods, grain) }} as {{ name }}__day,
        {%- endfor %}
        __as_of
    from (
        select *, date_from_unix_date(__day - 1) as period_end
        from (select {{ first_day }} as __first_day, unix_date({{ as_of }}) as __as_of)
        lateral view explode(sequence(__first_day + 1, __as_of)) as __day
    )
    where {{ 'true' if timeline.step == 'day' else closes_period }}
        {%- if timeline.history == 'month_ends' %}
        and (
            {{ lookback.periods_from('__day', 1, timeline.step) }} > __as_of
            or {{ closes_period }} and month(period_end) != month(date_from_unix_date({{ lookback.periods_from('__day', 1, grain) }} - 1))
        )
        {%- endif %}
)
{%- endmacro %}


{# The step `asked`, for the whole table: each entity at each stamp after its first event. #}
{% macro every_row(timeline) -%}
asked as (
    select /*+ broadcast(calendar) */ {{ timeline.key }}, calendar.*
    from (
        select {{ timeline.key }}, __first_event_day
        from totals
        where __next_day = {{ lookback.no_next_day() }}
        cluster by {{ timeline.key }}
    ) as entities
    inner join calendar on calendar.__day > entities.__first_event_day
)
{%- endmacro %}
