{% macro forward_labels(
    events, entity, time, grain, horizons, measures={}, active='true', flag='purchase_flag', once=false,
    history=none, timezone=none
) %}
{%- set timeline = lookback.timeline(events, entity, time, grain, history, timezone) -%}
{%- set spans = lookback.checked_spans(horizons + var('horizons', []), 'Horizons') -%}
{%- set parsed = lookback.parse_measures(measures) -%}
{%- set slots = lookback.total_slots(parsed, flag) -%}

{%- do lookback.store_by_month({'labels': {'flag': flag, 'horizon': horizons[0]}}) -%}

{{ lookback.refreshable(timeline, ahead=spans[-1]) }}
with {{ lookback.running_totals(timeline, parsed, active, flag) }},

-- Totals past the last closed period are null, and so is a label until its whole horizon is observed.
horizon_edges as (
    select
        __entity,
        period_end,
        {%- for span in spans %}
        {{ lookback.totals_at(span) }} as ahead_{{ span }},
        {%- endfor %}
        {{ lookback.totals_at(0) }} as now
    from grid
)

select
    {{ lookback.row_key(timeline) }}
    {%- for span in spans %},
    cast({{ lookback.total_between(slots, flag, 'now', 'ahead_' ~ span) }} > 0 as int) as {{ flag }}_next_{{ span }}{{ grain[0] }}
    {%- for measure in parsed %},
    {{ lookback.total_between(slots, measure.name, 'now', 'ahead_' ~ span) }} as {{ measure.name }}_next_{{ span }}{{ grain[0] }}
    {%- endfor %}
    {%- endfor %},
    {{ lookback.stamp_month(timezone) }} as stamp_month
from horizon_edges
{%- if once %}
where now[{{ slots.index(flag) }}] = 0
{%- endif %}
{{ lookback.end_of_refreshable() }}
{% endmacro %}
