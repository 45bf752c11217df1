{#
  What is no difference of two totals is aggregated over the days of a window, for the rows that are asked for.

  A scan is {name, days, edge, features}. `days` is a select list on `totals`, `edge` is where the longest window begins,
  if anywhere, and a feature is (name, aggregate, its value in a window without events). The windows end at the stamp, or
  for a label at the edge `until`.
#}
{% macro scan_step(scan, timeline) -%}
{{ scan.name }} as (
    select
        {%- for key in timeline.key_columns %}
        asked.{{ key }},
        {%- endfor %}
        asked.event_timestamp
        {%- for name, aggregate, _ in scan.features %},
        {{ aggregate }} as {{ name }}
        {%- endfor %}
    from asked
    inner join (select {{ timeline.key }}, __day, {{ scan.days }} from totals) as days
        on {{ lookback.same_key('asked', 'days', timeline) }}
        and days.__day < asked.{{ scan.until or '' }}__day{{ ' and days.__day >= asked.' ~ scan.edge ~ '__day' if scan.edge }}
    group by {% for key in timeline.key_columns %}asked.{{ key }}, {% endfor %}asked.event_timestamp
)
{%- endmacro %}


{# The value on the days of a window, and null on earlier ones. #}
{% macro in_window(value, window) -%}
    case when days.__day >= asked.{{ window.edge }}__day then {{ value }} end
{%- endmacro %}


{# The features of these scans, as (name, SQL on a row that is joined to them). #}
{% macro scanned_features(scans) %}
    {% set features = [] %}
    {% for scan in scans %}{% for name, _, otherwise in scan.features %}
        {% set value = scan.name ~ '.' ~ name %}
        {% do features.append((name, value if otherwise is none else 'coalesce(' ~ value ~ ', ' ~ otherwise ~ ')')) %}
    {% endfor %}{% endfor %}
    {{ return(features) }}
{% endmacro %}
