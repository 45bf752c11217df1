{#
  The labels of a question about events: for each entity and day, `predict` over the events from then until `within` later.
  Each of its aggregates is kept as running totals, so a label is worked out only when it is read.
#}
{% macro task(
    events, entity, time, source, predict, within, where=none, also=[], without=[], confirmed=[], called=none,
    active='true', sales='sum(amount)', timezone=none, related={}, cancellations=none
) %}
{%- set purchases = 'count(*)' if active == 'true' else 'count_if(' ~ active ~ ')' -%}
{%- set words = {'purchase': purchases ~ ' > 0', 'lapse': purchases ~ ' = 0', 'sales': sales} -%}
{%- set sql = cancellations ~ ' > 0' if predict == 'cancellation' and cancellations else words.get(predict, predict) -%}
{%- set horizon = modules.re.fullmatch('([1-9]\\d*)([dwm])', within | string) -%}
{%- if not horizon -%}
    {{ exceptions.raise_compiler_error("within must be days, weeks or months, such as '30d', '8w' or '3m', not " ~ within) }}
{%- elif execute and adapter.lookback is not defined -%}
    {{ exceptions.raise_compiler_error("A task needs Lookback's plug-in. Run the dbt that is installed beside Lookback.") }}
{%- endif -%}
{%- set parts = adapter.lookback.aggregates(sql) if execute else {'measures': {}, 'statistics': {}, 'formula': 'null'} -%}

{%- set grain = {'d': 'day', 'w': 'week', 'm': 'month'}[horizon[2]] -%}
{%- set timeline = lookback.timeline(events, entity, time, grain, 'day', 'all', timezone) -%}
{%- set measures = lookback.parse_measures(dict(parts.measures, events_ahead='count(*)')) -%}
{%- set statistics = lookback.statistics_of(parts.statistics, [{'edge': 'now', 'suffix': ''}], timeline, until='ahead') -%}
{%- set columns = lookback.measure_columns(measures, timeline) + lookback.activity_columns('true') + statistics.columns -%}
{%- set totals = lookback.declare_totals(timeline, measures, columns) -%}

{%- set values = lookback.scanned_features(statistics.scans) -%}
{%- for measure in measures -%}
    {%- do values.append((measure.name, lookback.amount(measure.name, 'ahead.', 'now.', totals))) -%}
{%- endfor -%}

{%- set formulas %}
{% for scan in statistics.scans -%}
{{ lookback.scan_step(scan, timeline) }},

{% endfor -%}
-- A label is null until its whole horizon is complete.
windows as (
    select
        {{ lookback.row_key(timeline) }},
        event_timestamp,
        stamp_month,
        __as_of >= ahead__day as is_complete
        {%- for name, value in values %},
        if(__as_of >= ahead__day, {{ value }}, null) as {{ name }}
        {%- endfor %}
    from looked_up
    {%- for scan in statistics.scans %}
    left join {{ scan.name }} using ({{ timeline.key }}, event_timestamp)
    {%- endfor %}
),

label__added as (
    select *, if(is_complete, {{ parts.formula }}, null) as label
    from windows
)

select {{ adapter.quote(entity) }}, event_timestamp, label, is_complete, {{ values | map('first') | join(', ') }}, stamp_month
from label__added
{%- endset -%}

{%- set question = {
    'source': source, 'also': also, 'predict': predict, 'sql': sql, 'within': within, 'where': where,
    'without': without, 'confirmed': confirmed, 'called': called, 'related': related,
} -%}
{%- set meta = {'task': question, 'labels': {'horizon': horizon[1] | int}} -%}
{{ lookback.model_query(totals, {'now': 0, 'ahead': horizon[1] | int}, formulas, meta) }}
{%- endmacro %}


{#
  The labels of a question about a table with one row for each entity. `predict` is an expression on the row.
  Only `is_yes` and `is_known` are served, so that a list can leave out those whose outcome has already happened.
#}
{% macro static_task(rows, entity, source, predict, where=none, also=[], without=[], confirmed=[], called=none, related={}) %}
{%- set question = {
    'source': source, 'also': also, 'predict': predict, 'sql': predict, 'where': where,
    'without': without, 'confirmed': confirmed, 'called': called, 'related': related,
} -%}
{%- set view = {'entities': [entity], 'static': true, 'not_features': ['label']} -%}
{%- do config(materialized='table', meta={'task': question, 'feature_view': view}) -%}

with labels as (
    select
        {{ adapter.quote(entity) }},
        timestamp '1900-01-01' as event_timestamp,
        {{ adapter.lookback.row_wise('label', predict) if execute and adapter.lookback is defined else predict }} as label
    from {{ rows }}
)

select *, try_cast(label as double) <=> 1 as is_yes, label is not null as is_known
from labels
{%- endmacro %}
