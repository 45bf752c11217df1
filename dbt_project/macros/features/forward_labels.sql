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

{%- set labels = [] -%}
{%- for edge in edges if edge != 'now' -%}
    {%- do labels.append((flag ~ '_' ~ edge, edge, 'int(' ~ edge ~ '.active_days > now.active_days)')) -%}
    {%- for measure in measures -%}
        {%- do labels.append((measure.name ~ '_' ~ edge, edge, lookback.amount(measure.name, edge ~ '.', 'now.', totals))) -%}
    {%- endfor -%}
{%- endfor -%}

{%- set formulas %}
-- A label is null until its whole horizon is complete.
windows as (
    select
        {{ lookback.row_key(timeline) }},
        event_timestamp
        {%- for name, edge, value in labels %},
        if(__as_of >= {{ edge }}__day, {{ value }}, null) as {{ name }}
        {%- endfor %},
        stamp_month
    from looked_up
    {%- if once %}
    where now.active_days = 0
    {%- endif %}
)

select
    {% for column in timeline.columns %}{{ adapter.quote(column) }}, {% endfor %}event_timestamp,
    {{ labels | map('first') | join(', ') }},
    stamp_month
from windows
{%- endset -%}
{{ lookback.model_query(totals, edges, formulas, {'labels': {'flag': flag, 'horizon': horizons[0], 'active': active}}) }}
{%- endmacro %}
