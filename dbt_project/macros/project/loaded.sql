{# Whether all these raw tables have data. `lookback` writes loaded_sources() as it loads files and starts the engine. #}
{% macro loaded() %}
    {{ return(loaded_sources is defined and varargs | reject('in', loaded_sources()) | list == []) }}
{% endmacro %}
