{# count(distinct x) and count_once(x) count an event unless its entity has had the same value before. #}

{# For each event, the last day before it with the same value, as {name: window}. The parts of a split share one. #}
{% macro earlier_days(measures, timeline) %}
    {% set windows = {} %}
    {% for measure in measures if measure.function in ('count_distinct', 'count_once') %}
        {% set whole = measures | selectattr('name', 'eq', measure.of) | first %}
        {% set same = [timeline.key, measure.argument, whole.filter and '(' ~ whole.filter ~ ') is true', measure.parts] %}
        {% do windows.update({
            lookback.day_before(measure): 'lag(__day) over (partition by ' ~ same | select | join(', ') ~ ' order by __day)'
        }) %}
    {% endfor %}
    {{ return(windows) }}
{% endmacro %}


{% macro day_before(measure) -%}
    __{{ measure.split ~ '__split' if measure.split else measure.name }}__day_before
{%- endmacro %}


{# An event with no value counts by itself. #}
{% macro is_new(measure) -%}
    ({{ measure.argument }}) is null or {{ lookback.day_before(measure) }} is null
{%- endmacro %}


{% macro is_new_in_period(measure, timeline, phase) -%}
    {%- for argument in lookback.split_arguments(measure.argument) %}({{ argument }}) is not null and {% endfor -%}
    {{ lookback.is_in_later_period(lookback.day_before(measure), timeline.grain, phase) }}
{%- endmacro %}


{% macro is_in_later_period(earlier_day, grain, phase) -%}
    ({{ earlier_day }} is null or {{ lookback.shifted_period(earlier_day, grain, phase) }} < {{ lookback.shifted_period('__day', grain, phase) }})
{%- endmacro %}


{# The events from a restart on, with those earlier ones that could make one of them a repeat. #}
{% macro events_since(restart, measures, timeline) %}
{%- set wholes = measures | rejectattr('split') | list -%}
{%- set days_back = {'day': 0, 'week': 7, 'month': 31}[timeline.grain] if wholes | selectattr('function', 'eq', 'count_distinct') | list else 0 -%}
{%- set start = lookback.midnight('date_from_unix_date(' ~ (restart.day - days_back) ~ ')', timeline.timezone) -%}
{%- set recent = 'from events where ' ~ timeline.time ~ ' >= ' ~ start -%}
(
        select * {{ recent }}
        {%- for measure in wholes if measure.function == 'count_once' %}
        union all
        select {{ '/*+ broadcast(recent) */ ' if restart.is_recent }}* except (__value)
        from (select *, {{ measure.argument }} as __value from events where {{ timeline.time }} < {{ start }}) as earlier
        semi join (select {{ timeline.key }}, {{ measure.argument }} as __value {{ recent }}) as recent
            on {{ lookback.same_key('earlier', 'recent', timeline) }} and earlier.__value = recent.__value
        -- Where ids rise with time, this skips most of the files.
        where __value >= (select min({{ measure.argument }}) {{ recent }})
            and __value <= (select max({{ measure.argument }}) {{ recent }})
        {%- endfor %}
    )
{%- endmacro %}
