{% macro forward_labels(
    events, entity, time, grain, horizons, measures={}, active='true', flag='purchase_flag', once=false,
    history=none, timezone=none, step=none
) %}
{%- set timeline = lookback.timeline(events, entity, time, grain, step, history, timezone) -%}
{%- set measures = lookback.parse_measures(measures) -%}
{%- set columns = lookback.measure_columns(measures, timeline) + lookback.activity_columns(active) -%}
{%- set totals = lookback.declare_totals(timeline, measures, columns) -%}

{%- set edges = {'now': 0} -%}
{%- for span in lookback.checked_spans(horizons + var('horizons', []), 'Horizons') -%}
    {%- do edges.update({'next_' ~ span ~ grain[0]: span}) -%}
{%- endfor -%}

{%- set formulas %}
-- A label is null until its whole horizon is complete.
labels as (
    select
        {{ lookback.row_key(timeline) }},
        event_timestamp
        {%- for edge in edges if edge != 'now' %},
        if({{ edge }}__day <= __as_of, int({{ edge }}.active_days > now.active_days), null) as {{ flag }}_{{ edge }}
        {%- for measure in measures %},
        if({{ edge }}__day <= __as_of, {{ lookback.amount(measure.name, edge ~ '.', 'now.', totals) }}, null) as {{ measure.name }}_{{ edge }}
        {%- endfor %}
        {%- endfor %},
        stamp_month
    from looked_up
    {%- if once %}
    where now.active_days = 0
    {%- endif %}
)

select * from labels
{%- endset -%}
{{ lookback.model_query(totals, edges, formulas, {'labels': {'flag': flag, 'horizon': horizons[0]}}) }}
{%- endmacro %}
