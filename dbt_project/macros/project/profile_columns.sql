{# A row for each column of each loaded table of these datasets, from one pass over each table. #}
{% macro profile_columns(datasets, distinct=false) %}
{%- set tables = [] -%}
{%- for dataset in datasets if execute -%}
    {%- do tables.extend(lookback.source_tables(dataset) | selectattr('identifier', 'in', loaded_sources())) -%}
{%- endfor -%}
{%- for table in tables %}
{%- set labels = table.columns.values() | selectattr('data_type', 'eq', 'label') | map(attribute='name') | list %}
{{ 'union all' if not loop.first }}
select
    '{{ table.source_name }}' as dataset_id,
    '{{ table.identifier }}' as source_table,
    {{ loaded_bytes()[table.identifier] }}L as file_bytes,
    source_rows,
    positives,
    inline(columns)
from (
    select
        count(*) as source_rows,
        cast({{ 'sum(' ~ labels[0] ~ ')' if labels else 'null' }} as bigint) as positives,
        array(
            {%- for column in adapter.get_columns_in_relation(api.Relation.create(schema=table.schema, identifier=table.identifier)) %}
            {%- set name, declared = adapter.quote(column.name), table.columns.get(column.name, {}).get('data_type') %}
            {%- set unread = not declared and column.dtype == 'string' %}
            {%- set known = 'count_if(lower(trim(' ~ name ~ ")) not in ('', 'na', 'n/a', 'null', 'nan'))" if unread else 'count(' ~ name ~ ')' %}
            named_struct(
                'column_name', '{{ column.name }}',
                'column_type', {% if unread %}if(count_if({{ name }} rlike '^ *[-+]?[0-9.]+([eE][-+]?[0-9]+)? *$') = {{ known }}, 'decimal', 'string')
                    {%- else %}'{{ declared or column.dtype }}'{% endif %},
                {%- if distinct %}
                'distinct_values', approx_count_distinct({{ name }}),
                {%- endif %}
                'missing', count(*) - {{ known }}
            ){{ ',' if not loop.last }}
            {%- endfor %}
        ) as columns
    from {{ table.relation_name }}
)
{%- endfor %}
{% endmacro %}
