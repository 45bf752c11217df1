{# Columns of dimension tables as they stood before the stamp. A change is kept with the totals of its day. #}
{% macro attribute_features(attributes) %}
    {% set features = [] %}
    {% for table in attributes %}
        {% set stored = 'now.__attributes_' ~ loop.index %}
        {% for column in table.columns %}{% do features.append((column, stored ~ '.' ~ adapter.quote(column))) %}{% endfor %}
    {% endfor %}
    {{ return(features) }}
{% endmacro %}


{% macro attribute_columns(attributes) %}
    {% set columns = [] %}
    {% for table in attributes %}{% do columns.append(lookback.column('__attributes_' ~ loop.index, none, 'last')) %}{% endfor %}
    {{ return(columns) }}
{% endmacro %}


{# One row for each entity and day of a change, so that a repeated key can never repeat a feature row. #}
{% macro attribute_days(table, number, timeline, as_of) -%}
{%- set keys = table.get('entity', timeline.columns) -%}
{%- set keys = [keys] if keys is string else keys -%}
{%- set valid_from = 'cast(' ~ adapter.quote(table.valid_from) ~ ' as timestamp)' if table.valid_from else "timestamp '0001-01-02'" -%}
(
        select {{ timeline.key }}, __day, max(__version) as __attributes_{{ number }}
        from (
            select
                {{ lookback.as_key(keys, timeline) }},
                unix_date({{ lookback.day_of(valid_from, timeline.timezone) }}) as __day,
                struct({{ valid_from }} as __from{% for column in table.columns %}, {{ adapter.quote(column) }}{% endfor %}) as __version
            from {{ table['from'] }}
            where {{ lookback.has_key(keys) }}
        )
        where __day < unix_date({{ as_of }})
        group by {{ timeline.key }}, __day
    )
{%- endmacro %}
