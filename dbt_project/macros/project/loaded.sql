{#
  Whether all these raw tables or datasets have data. `lookback` writes loaded_sources() and loaded_datasets() as it
  loads files and starts the engine.
#}
{% macro loaded() %}
    {{ return(loaded_sources is defined and varargs | reject('in', loaded_sources()) | reject('in', loaded_datasets()) | list == []) }}
{% endmacro %}


{# The datasets of a study that have all the files that they need. #}
{% macro datasets_of(study) %}
    {% set studies = loaded_datasets() if loaded_datasets is defined else {} %}
    {{ return(studies.items() | selectattr(1, 'eq', study) | map('first') | list) }}
{% endmacro %}


{# The declared columns of whichever of these tables are loaded, one under the other, with the table's name as `part`. #}
{% macro loaded_parts(dataset, parts) -%}
(
    {%- for part in parts if lookback.loaded(dataset ~ '_' ~ part) %}
    {%- set columns = lookback.source_tables(dataset) | selectattr('name', 'eq', part) | map(attribute='columns') | list %}
    {{ 'union all ' if not loop.first }}select {% for name in (columns or [[]])[0] %}{{ name }}, {% endfor %}'{{ part }}' as part
    from {{ source(dataset, part) }}
    {%- endfor %}
)
{%- endmacro %}


{# dbt knows its graph only once it has parsed every file, and until then this is empty. #}
{% macro source_tables(dataset) %}
    {{ return(graph.sources.values() | selectattr('source_name', 'eq', dataset) | list if execute else []) }}
{% endmacro %}
