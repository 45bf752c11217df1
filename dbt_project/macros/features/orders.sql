{#
  The events, with the column `counted_order`, for the measure count(distinct counted_order).

  It has a value only on the purchases of an order's first day with any. So an order counts once, however late its
  other lines and refunds come, and a return alone is no order. A purchase with no order id is an order of its own.
#}
{% macro with_counted_orders(events, entity, time, order, active='true', timezone=none) -%}
{%- set time, order = adapter.quote(time), adapter.quote(order) -%}
{%- set first_purchase = 'min(if(' ~ active ~ ', ' ~ time ~ ', null)) over lines_so_far' -%}
(
    select
        *,
        case
            when ({{ active }}) is not true then null
            when {{ order }} is null then 'line ' || row_number() over lines_so_far
            when {{ lookback.day_of(time, timezone) }} = {{ lookback.day_of(first_purchase, timezone) }} then 'order ' || {{ order }}
        end as counted_order
    from {{ events }}
    window lines_so_far as (
        partition by {{ lookback.entity_of([entity] if entity is string else entity) }}, {{ order }}
        order by {{ time }} rows unbounded preceding
    )
)
{%- endmacro %}
