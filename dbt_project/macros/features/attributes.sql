{# Columns of dimension tables as they stood before the stamp, as (name, SQL on a row of the joined grid). #}
{% macro attribute_features(attributes, timeline) %}
    {% set features = [] %}
    {% for table in attributes %}
        {% set versions = '__versions_' ~ loop.index %}
        {% if table.valid_from %}
            {% set versions = 'filter(%s, version -> version.__from < %s)' % (versions, lookback.stamp(timeline.timezone)) %}
        {% endif %}
        {% for column in table.columns %}
            {% do features.append((column, 'try_element_at(' ~ versions ~ ', -1).' ~ adapter.quote(column))) %}
        {% endfor %}
    {% endfor %}
    {{ return(features) }}
{% endmacro %}


{# One row for each entity, with its versions in order, so that a repeated key can never repeat a feature row. #}
{% macro attribute_joins(attributes, timeline) %}
    {%- for table in attributes %}
    {%- set keys = table.get('entity', timeline.columns) %}
    left join (
        select
            {{ lookback.entity_of([keys] if keys is string else keys) }} as __entity,
            sort_array(collect_list(struct(
                {{ 'cast(' ~ adapter.quote(table.valid_from) ~ ' as timestamp)' if table.valid_from else 0 }} as __from
                {%- for column in table.columns %}, {{ adapter.quote(column) }}{% endfor %}
            ))) as __versions_{{ loop.index }}
        from {{ table['from'] }}
        group by 1
    ) using (__entity)
    {%- endfor %}
{%- endmacro %}
