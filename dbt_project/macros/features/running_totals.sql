{#
  The steps that features and labels share. They end in `grid`: a row for each entity and closed period, from which
  totals_at() reads the running totals of any other period. Only periods with events are summed and stored.

  A sum is carried as two integers, whole units and millionths, so the difference of two running totals is exact.
  A period's totals are an array, laid out by total_slots(). As a struct they would count as many fields, Spark would
  not fuse the lookups with the grid, and it would copy an entity's whole history for each of its rows.
#}
{% macro running_totals(timeline, measures, active, flag, gaps=false, since={}, latest={}) %}
{%- set events, time, grain = timeline.events, adapter.quote(timeline.time), timeline.grain -%}
{%- set day = lookback.day_of(time, timeline.timezone) -%}
{%- set slots = lookback.total_slots(measures, flag, since) -%}

closed as (
    select {{ lookback.period_of('as_of', grain) }} - 1 as last_period
    from (select {{ lookback.as_of_date(events, timeline.time, timeline.timezone) }} as as_of)
),

dated as (
    select
        *,
        {{ lookback.entity_of(timeline.columns) }} as __entity,
        {{ lookback.period_of(day, grain) }} as __period
        {%- for measure in measures if measure.function == 'sum' and measure.of == measure.name %},
        cast(({{ measure.argument }}) as bigint) as __{{ measure.name }},
        cast(rint((({{ measure.argument }}) - __{{ measure.name }}) * 1e6) as bigint) as __{{ measure.name }}__millionths
        {%- endfor %}
    from {{ events }}
    where {% for key in timeline.columns %}{{ ' and ' if not loop.first }}{{ adapter.quote(key) }} is not null{% endfor %}
),

periods as (
    select
        __entity,
        __period,
        {%- for measure in measures %}
        {%- set filter = ' filter (where ' ~ measure.filter ~ ')' if measure.filter else '' %}
        {%- for part in (['', '__millionths'] if measure.function == 'sum' else ['']) %}
        {{ measure.function }}({{ '__' ~ measure.of ~ part if measure.function == 'sum' else measure.argument }}){{ filter }} as {{ measure.name ~ part }},
        {%- endfor %}
        {%- endfor %}
        {%- for name, condition in since.items() %}
        max(unix_date({{ day }})) filter (where {{ condition }}) as __since_{{ name }},
        {%- endfor %}
        {%- for name, value in latest.items() %}
        max(struct({{ time }} as at, {{ value }} as value)) filter (where ({{ value }}) is not null) as __latest_{{ name }},
        {%- endfor %}
        min(unix_date({{ day }})) as __first_event_day,
        -- A bit for each active day of the period: a second count(distinct) would triple the rows.
        coalesce(bit_or(shiftleft(1L, datediff({{ day }}, {{ lookback.period_start('__period', grain) }})))
            filter (where {{ active }}), 0) as __days
    from (select /*+ repartition(__entity) */ * from dated where __period <= (select last_period from closed))
    group by __entity, __period
),
{% if gaps %}
active_days as (
    select
        *,
        if(__days > 0, __eve + length(bin(__days & -__days)), null) as __first_day,
        if(__days > 0, __eve + length(bin(__days)), null) as __last_day,
        case
            when bit_count(__days) > 1 then __eve + length(bin(__days - shiftleft(1L, length(bin(__days)) - 1)))
            when __days > 0 then max(if(__days > 0, __eve + length(bin(__days)), null)) over earlier
        end as __day_before_last
    from (select *, unix_date({{ lookback.period_start('__period', grain) }}) - 1 as __eve from periods)
    window earlier as (partition by __entity order by __period rows between unbounded preceding and 1 preceding)
),
{% endif %}
running as (
    select
        __entity,
        __period,
        coalesce(lead(__period) over by_period, last_period + 1) - __period as periods_held,
        last_period,
        {%- for name in latest %}
        (max(__latest_{{ name }}) over so_far).value as __latest_{{ name }},
        {%- endfor %}
        array(
            {%- for slot in slots if gaps or not slot.startswith('__') %}
            {%- set sums = {flag: 'if(__days > 0, 1, 0)', '__active_days': 'bit_count(__days)'} %}
            {%- if slot in ('__last_day', '__day_before_last') or slot.startswith(('__first_', '__since_')) %}
            {{ 'min' if slot.startswith('__first_') else 'max' }}({{ slot }}) over so_far
            {%- else %}
            sum({{ sums.get(slot, 'coalesce(' ~ slot ~ ', 0)') }}) over so_far
            {%- endif %}{{ ',' if not loop.last }} -- [{{ loop.index0 }}]
            {%- endfor %}
        ) as totals
    from (select *, (select last_period from closed) as last_period from {{ 'active_days' if gaps else 'periods' }})
    window
        by_period as (partition by __entity order by __period),
        so_far as (partition by __entity order by __period rows unbounded preceding)
),

histories as (
    select
        __entity,
        history[0].__period as first_period,
        history.__period as periods,
        {%- for name in latest %}
        history.__latest_{{ name }},
        {%- endfor %}
        last_period,
        -- Entry 0 stands for the time before the first period.
        array_prepend(history.totals, array_repeat(0L, {{ slots | length }})) as totals,
        -- For each period since the first, the entry of `totals` that holds.
        flatten(transform(history, (active, i) -> array_repeat(i + 1, active.periods_held))) as entries
    from (
        select
            __entity,
            last_period,
            sort_array(collect_list(struct(
                __period, periods_held, totals{% for name in latest %}, __latest_{{ name }}{% endfor %}
            ))) as history
        from running
        group by __entity, last_period
    )
),

grid as (
    select *, {{ lookback.period_last_day('period', grain) }} as period_end
    from histories
    lateral view explode(sequence(greatest(first_period, {{ lookback.first_wanted_period() }}), last_period)) as period
    where {{ lookback.is_published('period', timeline) }}
)
{%- endmacro %}


{% macro total_slots(measures, flag, since={}) %}
    {% set slots = [flag] %}
    {% for measure in measures %}
        {% do slots.extend([measure.name] + ([measure.name ~ '__millionths'] if measure.function == 'sum' else [])) %}
    {% endfor %}
    {% for name in since %}{% do slots.append('__since_' ~ name) %}{% endfor %}
    {{ return(slots + ['__active_days', '__first_day', '__last_day', '__day_before_last', '__first_event_day']) }}
{% endmacro %}


{# The running totals `offset` periods from a row of the grid: zeros before the first period, null after the last. #}
{% macro totals_at(offset) -%}
    {%- if offset < 0 -%} {{ lookback.totals_ago(-offset) }}
    {%- else -%} get(totals, get(entries, period - first_period{{ ' + ' ~ offset if offset }}))
    {%- endif -%}
{%- endmacro %}


{% macro totals_ago(periods) -%}
    get(totals, coalesce(get(entries, period - first_period - {{ periods }}), 0))
{%- endmacro %}


{# What was added to a total after one set of running totals, or from the start, and through another. #}
{% macro total_between(slots, name, earlier, later) -%}
    {%- set i = slots.index(name) -%}
    {%- if earlier is none -%}
        {{ '(%s[%d] * 1e6 + %s[%d]) / 1e6' % (later, i, later, i + 1) if name ~ '__millionths' in slots else later ~ '[' ~ i ~ ']' }}
    {%- elif name ~ '__millionths' in slots -%}
        (({{ later }}[{{ i }}] - {{ earlier }}[{{ i }}]) * 1e6 + ({{ later }}[{{ i + 1 }}] - {{ earlier }}[{{ i + 1 }}])) / 1e6
    {%- else -%}
        {{ later }}[{{ i }}] - {{ earlier }}[{{ i }}]
    {%- endif -%}
{%- endmacro %}
