{#
  A view of running totals has a row for each stamp of an entity, unless its totals have two for one day. So those are
  checked in its place: by `dbt build` the rows that it wrote last, and by `dbt test` all.
#}
{% test primary_key(model, columns) %}
{%- set totals = adapter.lookback.stored_totals(model) if execute and adapter.lookback is defined and model is not string -%}
{%- set is_own_key = totals and columns | sort == (totals.key_columns | list + ['event_timestamp']) | sort -%}
{%- set names = [] -%}
{%- for column in (totals.key_columns.values() | list + ['__next_day'] if is_own_key else columns) -%}
    {%- do names.append(adapter.quote(column)) -%}
{%- endfor %}
select {{ names | join(', ') }}, count(*) as copies
from {{ totals.table if is_own_key else model }}
{%- if is_own_key and flags.WHICH == 'build' %}
where {{ totals.is_recent }}
{%- endif %}
group by all
having count(*) > 1 or {{ names | join(' is null or ') }} is null
{% endtest %}
