{# Whose events these are, and how time is cut: what a feature model and its labels must agree on. #}
{% macro timeline(events, entity, time, grain, step, history, timezone) %}
    {% set history = history or var('history', 'all') %}
    {% if history not in ('all', 'month_ends') %}
        {{ exceptions.raise_compiler_error("history must be 'all' or 'month_ends', not " ~ history) }}
    {% elif grain not in ('day', 'week', 'month') %}
        {{ exceptions.raise_compiler_error("grain must be 'day', 'week' or 'month', not " ~ grain) }}
    {% elif step not in (none, 'day', grain) %}
        {{ exceptions.raise_compiler_error("step must be 'day', or left out for a row each " ~ grain ~ ", not " ~ step) }}
    {% endif %}

    {% set columns = [entity] if entity is string else entity %}
    {% set keys = [] %}
    {% for column in columns %}{% do keys.append('__entity' if loop.first else '__entity_' ~ loop.index) %}{% endfor %}
    {# A phase is a day of the week or month on which a row's periods can begin. #}
    {% set phases = {'day': 1, 'week': 7, 'month': 31}[grain] if step == 'day' else 1 %}
    {{ return({
        'events': events | string, 'columns': columns, 'key_columns': keys, 'key': keys | join(', '), 'time': adapter.quote(time),
        'grain': grain, 'step': step or grain, 'phases': range(phases) | list, 'history': history, 'timezone': timezone,
        'as_of': lookback.as_of_date(events, time, timezone) | trim,
    }) }}
{% endmacro %}


{# These columns as text, under the names that the key has inside the query. #}
{% macro as_key(columns, timeline) -%}
    {%- for column, key in zip(columns, timeline.key_columns) -%}
        cast({{ adapter.quote(column) }} as string) as {{ key }}{{ ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}


{% macro has_key(columns) -%}
    {%- for column in columns %}{{ ' and ' if not loop.first }}{{ adapter.quote(column) }} is not null{% endfor -%}
{%- endmacro %}


{% macro same_key(left, right, timeline) -%}
    {%- for key in timeline.key_columns %}{{ ' and ' if not loop.first }}{{ left }}.{{ key }} = {{ right }}.{{ key }}{% endfor -%}
{%- endmacro %}


{# The key under the user's names. #}
{% macro row_key(timeline) -%}
    {%- for column, key in zip(timeline.columns, timeline.key_columns) -%}
        {{ key }} as {{ adapter.quote(column) }}{{ ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}
