{# Whose events these are, and how time is cut: what a feature model and its labels must agree on. #}
{% macro timeline(events, entity, time, grain, history, timezone) %}
    {% set history = history or var('history', 'all') %}
    {% if history not in ('all', 'month_ends') %}
        {{ exceptions.raise_compiler_error("history must be 'all' or 'month_ends', not " ~ history) }}
    {% endif %}
    {{ return({
        'events': events, 'columns': [entity] if entity is string else entity, 'time': time, 'grain': grain,
        'history': history, 'timezone': timezone,
    }) }}
{% endmacro %}


{# One value for a key of any number of columns. #}
{% macro entity_of(columns) -%}
    {%- if columns | length == 1 -%} cast({{ adapter.quote(columns[0]) }} as string)
    {%- else -%} array({% for column in columns %}cast({{ adapter.quote(column) }} as string){{ ', ' if not loop.last }}{% endfor %})
    {%- endif -%}
{%- endmacro %}


{% macro row_key(timeline) -%}
    {%- for column in timeline.columns -%}
    __entity{{ '[' ~ loop.index0 ~ ']' if loop.length > 1 }} as {{ adapter.quote(column) }},
    {% endfor -%}
    {{ lookback.stamp(timeline.timezone) }} as event_timestamp
{%- endmacro %}


{# Whether a closed period gets a row. #}
{% macro is_published(period, timeline) -%}
    {%- if timeline.history == 'month_ends' -%}
        ({{ period }} = last_period
        or month({{ lookback.period_last_day(period, timeline.grain) }}) != month({{ lookback.period_last_day(period ~ ' + 1', timeline.grain) }}))
    {%- else -%} true
    {%- endif -%}
{%- endmacro %}


{# Dictionaries of amounts are slow to build, and Zstandard saves as many bytes. #}
{% macro store_by_month(meta) %}
    {{ config(
        materialized='table', file_format='parquet', partition_by='stamp_month', meta=meta,
        options={
            'compression': 'zstd', 'parquet.compression.codec.zstd.level': '1',
            'parquet.enable.dictionary': 'false', 'parquet.size.statistics.enabled': 'false',
        },
    ) }}
{% endmacro %}
