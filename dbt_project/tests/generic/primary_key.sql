{# `dbt build` checks the months that were last written, and `dbt test` the whole table. #}
{% test primary_key(model, columns) %}
{%- set names = [] -%}
{%- for column in columns %}{% do names.append(adapter.quote(column)) %}{% endfor -%}
{%- set recent = execute and flags.WHICH == 'build' and model is not string and 'event_timestamp' in columns -%}
{%- set month = lookback.stored_state(model).rewritten if recent %}
select {{ names | join(', ') }}, count(*) as copies
from {{ model }}
{%- if month %}
where stamp_month >= {{ lookback.text_literal(month) }}
{%- endif %}
group by all
having count(*) > 1 or {{ names | join(' is null or ') }} is null
{% endtest %}
