{% test primary_key(model, columns) %}
{%- set names = [] -%}
{%- for column in columns %}{% do names.append(adapter.quote(column)) %}{% endfor %}
select {{ names | join(', ') }}, count(*) as copies
from {{ model }}
group by all
having count(*) > 1 or {{ names | join(' is null or ') }} is null
{% endtest %}
