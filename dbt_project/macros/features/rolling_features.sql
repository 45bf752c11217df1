{% macro rolling_features(
    events, entity, time, grain, windows, measures,
    splits={}, ratios={}, trends=none, lifetime=[], rates=[], lags={}, slopes=[], decays={}, since={}, latest={},
    statistics={}, attributes=[], active='true', flag='purchase_flag', history=none, timezone=none, daily_rates=[]
) %}
{%- set timeline = lookback.timeline(events, entity, time, grain, history, timezone) -%}
{%- set spans = lookback.checked_spans([1] + windows, 'Windows') -%}
{%- set parsed = lookback.parse_measures(measures, splits) -%}
{%- set slots = lookback.total_slots(parsed, flag, since) -%}
{%- set counted = parsed | map(attribute='name') | list + [flag, 'active_days'] -%}
{%- set suffix = {1: ''} -%}
{%- for span in spans[1:] %}{% do suffix.update({span: '_' ~ span ~ grain[0]}) %}{% endfor -%}

{%- set sums = [] -%}
{%- for name in counted %}{% for span in spans -%}
    {%- set slot = '__active_days' if name == 'active_days' else name -%}
    {% do sums.append((name ~ suffix[span], lookback.total_between(slots, slot, 'ago_' ~ span, 'now'))) %}
{%- endfor %}{% endfor -%}

{%- set lifetime = lookback.with_parts(lifetime + rates + daily_rates, parsed, 'lifetime or rates') -%}
{%- for name in lifetime %}{% do sums.append((name ~ '_lifetime', lookback.total_between(slots, name, none, 'now'))) %}{% endfor -%}

{%- set quotients = [] -%}
{%- for rated, observed in ((rates, 'tenure_days'), (daily_rates, '__observed_days')) -%}
    {%- for name in lookback.with_parts(rated, parsed, 'rates') -%}
        {%- for span in spans -%}
            {%- set days = 'nvl2(%s, least(%s, %s), null)' % (observed, observed, lookback.days_in_window(span, grain)) -%}
            {%- do quotients.append((name ~ '_per_day' ~ suffix[span], name ~ suffix[span], days)) -%}
        {%- endfor -%}
        {%- do quotients.append((name ~ '_per_day_lifetime', name ~ '_lifetime', observed)) -%}
    {%- endfor -%}
{%- endfor -%}
{%- for name, pair in ratios.items() -%}
    {%- do lookback.require_measures(pair, counted, 'The ratio ' ~ name) -%}
    {%- for span in spans %}{% do quotients.append((name ~ suffix[span], pair[0] ~ suffix[span], pair[1] ~ suffix[span])) %}{% endfor -%}
    {%- if pair | reject('in', lifetime) | list == [] -%}
        {%- do quotients.append((name ~ '_lifetime', pair[0] ~ '_lifetime', pair[1] ~ '_lifetime')) -%}
    {%- endif -%}
{%- endfor -%}
{%- for part in parsed if part.split %}{% for span in splits[part.split].get('shares', spans[-2:][:1]) -%}
    {%- if span not in spans -%}
        {{ exceptions.raise_compiler_error("The split " ~ part.split ~ " has shares over " ~ span ~ " periods, which is not a window") }}
    {%- endif -%}
    {%- do quotients.append((part.name ~ suffix[span] ~ '_perc', part.name ~ suffix[span], part.of ~ suffix[span])) -%}
{%- endfor %}{% endfor -%}
{%- for name in ((measures | list)[:1] if trends is none else trends) -%}
    {%- do lookback.require_measures([name], counted, 'trends') -%}
    {%- for short, long in zip(spans, spans[1:]) -%}
        {% do quotients.append((name ~ '_' ~ short ~ grain[0] ~ '_over' ~ suffix[long], name ~ suffix[short], name ~ suffix[long])) %}
    {%- endfor -%}
{%- endfor -%}

{%- set now = {} -%}
{%- for slot in slots %}{% do now.update({slot.strip('_'): 'now[' ~ loop.index0 ~ ']'}) %}{% endfor -%}
{%- set timing = [
    ('active_days_lifetime', now.active_days),
    ('recency_days', 'unix_date(period_end) + 1 - ' ~ now.last_day),
    ('tenure_days', 'unix_date(period_end) + 1 - ' ~ now.first_day),
    ('last_gap_days', now.last_day ~ ' - ' ~ now.day_before_last),
    ('mean_gap_days', 'try_divide(' ~ now.last_day ~ ' - ' ~ now.first_day ~ ', ' ~ now.active_days ~ ' - 1)'),
] -%}
{%- for name in since -%}
    {%- do timing.append(('days_since_' ~ name, 'unix_date(period_end) + 1 - ' ~ now['since_' ~ name])) -%}
{%- endfor -%}
{%- set looked_up = lookback.sequence_features(parsed, slots, spans, grain, lags, slopes, decays, latest)
    + lookback.attribute_features(attributes, timeline) -%}
{%- set aggregated = lookback.statistic_features(statistics, suffix, timeline) -%}
{%- do quotients.append(('overdue', 'recency_days', 'mean_gap_days')) -%}
{%- set calendar = ['year', 'month', 'weekofyear'] -%}

{%- set names = (sums + timing + looked_up + aggregated + quotients) | map('first') | list + calendar -%}
{%- if names | length > 2000 -%}
    {{ exceptions.raise_compiler_error("That is " ~ names | length ~ " features, and the limit is 2000. Divide them among several models.") }}
{%- endif -%}
{%- for name in names if not modules.re.fullmatch('[a-z][a-z0-9]*(_[a-z0-9]+)*', name) or (names + timeline.columns | map('lower') | list).count(name) > 1 -%}
    {{ exceptions.raise_compiler_error(
        "A feature cannot be called " ~ name ~ ": names must differ, and be lower-case letters, digits and single "
        ~ "underscores. To name a split's columns yourself, give its values as {'name': 'value'}."
    ) }}
{%- endfor -%}

{%- do lookback.store_by_month({'feature_view': {
    'entities': timeline.columns, 'grain': grain, 'timezone': timezone or 'UTC', 'event_time': time,
    'not_features': ['period_end'],
}}) -%}
{%- set dimensions = [] -%}
{%- for table in attributes %}{% do dimensions.append((table['from'], table.get('valid_from'))) %}{% endfor -%}

{{ lookback.refreshable(timeline, dimensions) }}
with {{ lookback.running_totals(timeline, parsed, active, flag, true, since, latest) }},
{{ lookback.window_statistics(aggregated, spans[-1], timeline) if aggregated }}
window_edges as (
    select
        __entity,
        period,
        period_end,
        {%- for name, expression in looked_up %}
        {{ expression }} as {{ name }},
        {%- endfor %}
        {%- for span in spans %}
        {{ lookback.totals_at(-span) }} as ago_{{ span }},
        {%- endfor %}
        {{ lookback.totals_at(0) }} as now
    from grid{{ lookback.attribute_joins(attributes, timeline) }}
),

window_totals as (
    select
        {{ lookback.row_key(timeline) | indent(4) }},
        {%- if daily_rates %}
        unix_date(period_end) + 1 - {{ now.first_event_day }} as __observed_days,
        {%- endif %}
        period_end
        {%- for name, expression in sums + timing %},
        {{ expression }} as {{ name }}
        {%- endfor %}
        {%- for name, _ in looked_up %},
        {{ name }}
        {%- endfor %}
        {%- for name, _, otherwise in aggregated %},
        coalesce({{ name }}, {{ otherwise }}) as {{ name }}
        {%- endfor %}
    from window_edges
    {%- if aggregated %}
    left join window_statistics using (__entity, period)
    {%- endif %}
)

select
    *{{ ' except (__observed_days)' if daily_rates }}
    {%- for name, numerator, denominator in quotients %},
    try_divide({{ numerator }}, {{ denominator }}) as {{ name }}
    {%- endfor %},
    {%- for part in calendar %}
    {{ part }}(period_end) as {{ part }},
    {%- endfor %}
    {{ lookback.stamp_month(timezone) }} as stamp_month
from window_totals
{{ lookback.end_of_refreshable() }}
{% endmacro %}
