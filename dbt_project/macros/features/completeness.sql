{#
  The first day for which the events are not complete, as SQL. It is the var as_of, or else the earliest such day of the
  sources behind them, which `lookback` works out and writes to loaded_until(). It is empty for events from elsewhere.
#}
{% macro complete_before(events, timezone) -%}
    {%- set known = lookback.get('loaded_until') if execute else none -%}
    {%- set days = [] -%}
    {%- for table in (lookback.raw_tables_behind(events) if known else []) if table in known() -%}
        {%- set source = known()[table] -%}
        {%- if source.timezone in ('', timezone or 'UTC') -%}
            {%- do days.append("date '" ~ source.before ~ "'") -%}
        {%- else -%}
            {%- set instant = "to_utc_timestamp('" ~ source.before ~ "', " ~ lookback.text_literal(source.timezone) ~ ')' -%}
            {%- do days.append(lookback.day_of(instant, timezone)) -%}
        {%- endif -%}
    {%- endfor -%}
    {{ lookback.given_as_of() or ('least(' ~ days | join(', ') ~ ')' if days | length > 1 else days | join) }}
{%- endmacro %}


{# The tables of the schema `raw` that a relation or a subquery is made from, through any number of models. #}
{% macro raw_tables_behind(events) %}
    {% set names = modules.re.findall('[\\w.]+', events | string | lower | replace('`', '') | replace('__dbt__cte__', '')) %}
    {% set relations = names | list %}
    {% set seen = [] %}
    {% for id in model.depends_on.nodes if id in graph.nodes and (
        graph.nodes[id].name | lower in names or (graph.nodes[id].relation_name or '') | lower | replace('`', '') in names
    ) %}
        {% do seen.append(id) %}
    {% endfor %}
    {# The loop also visits what it appends. #}
    {% for id in seen %}
        {% if id in graph.sources %}
            {% do relations.append(graph.sources[id].schema ~ '.' ~ graph.sources[id].identifier) %}
        {% elif id in graph.nodes %}
            {% do seen.extend(graph.nodes[id].depends_on.get('nodes', []) | reject('in', seen) | list) %}
        {% endif %}
    {% endfor %}
    {% set tables = [] %}
    {% for relation in relations if relation.startswith('raw.') %}{% do tables.append(relation[4:]) %}{% endfor %}
    {{ return(tables | unique | sort) }}
{% endmacro %}
