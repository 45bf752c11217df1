{#
  The steps that features and labels share. They end in `grid`: a row for each entity and closed period, from which
  totals_at() reads the running totals of any other period. Only periods with events are summed and stored.

  A sum is carried as two integers, whole units and millionths, so the difference of two running totals is exact.
#}
{% macro running_totals(events, entity, time, grain, measures, active, flag, history, gaps=false) %}
{%- set history = history or var('history', 'all') -%}
{%- if history not in ('all', 'month_ends') -%}
    {{ exceptions.raise_compiler_error("history must be 'all' or 'month_ends', not " ~ history) }}
{%- endif -%}
{%- set day = 'to_date(' ~ adapter.quote(time) ~ ')' -%}
{%- set totals = [] -%}

closed as (
    select {{ lookback.period_of('as_of', grain) }} - 1 as last_period
    from (select {{ lookback.as_of_date(events, time) }} as as_of)
),

dated as (
    select
        *,
        cast({{ adapter.quote(entity) }} as string) as __entity,
        {{ lookback.period_of(day, grain) }} as __period
        {%- for measure in measures if measure.function == 'sum' and measure.of == measure.name %},
        cast(({{ measure.argument }}) as bigint) as __{{ measure.name }},
        cast(rint((({{ measure.argument }}) - __{{ measure.name }}) * 1e6) as bigint) as __{{ measure.name }}__millionths
        {%- endfor %}
    from {{ events }}
    where {{ adapter.quote(entity) }} is not null
),

periods as (
    select
        __entity,
        __period,
        {%- for measure in measures %}
        {%- set filter = ' filter (where ' ~ measure.filter ~ ')' if measure.filter else '' %}
        {%- for part in (['', '__millionths'] if measure.function == 'sum' else ['']) %}
        {%- do totals.append(measure.name ~ part) %}
        {{ measure.function }}({{ '__' ~ measure.of ~ part if measure.function == 'sum' else measure.argument }}){{ filter }} as {{ totals[-1] }},
        {%- endfor %}
        {%- endfor %}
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
        struct(
            __period,
            lead(__period) over (partition by __entity order by __period) as __next_period,
            {%- for total in totals %}
            sum(coalesce({{ total }}, 0)) over so_far as {{ total }},
            {%- endfor %}
            {%- if gaps %}
            min(__first_day) over so_far as __first_day,
            max(__last_day) over so_far as __last_day,
            max(__day_before_last) over so_far as __day_before_last,
            sum(bit_count(__days)) over so_far as active_days,
            {%- endif %}
            sum(if(__days > 0, 1, 0)) over so_far as {{ flag }}
        ) as totals
    from {{ 'active_days' if gaps else 'periods' }}
    window so_far as (partition by __entity order by __period rows unbounded preceding)
),

histories as (
    select
        __entity,
        totals,
        last_period,
        totals[0].__period as first_period,
        -- For each period since the first, which entry of `totals` holds.
        flatten(transform(
            totals, (entry, i) -> array_repeat(i, coalesce(entry.__next_period, last_period + 1) - entry.__period)
        )) as entries
    from (
        select __entity, sort_array(collect_list(totals)) as totals, (select last_period from closed) as last_period
        from running
        group by __entity
    )
),

grid as (
    select *, {{ lookback.period_last_day('period', grain) }} as period_end
    from histories
    lateral view explode(sequence(first_period, last_period)) as period
    {%- if history == 'month_ends' %}
    where period = last_period
        or month({{ lookback.period_last_day('period', grain) }}) != month({{ lookback.period_last_day('period + 1', grain) }})
    {%- endif %}
)
{%- endmacro %}


{# The running totals `offset` periods from a row of the grid: null before the first period and after the last. #}
{% macro totals_at(offset) -%}
    get(totals, get(entries, period - first_period {{ '%+d' % offset if offset }}))
{%- endmacro %}


{% macro row_key(entity) -%}
    __entity as {{ adapter.quote(entity) }},
    cast(date_add(period_end, 1) as timestamp) as event_timestamp
{%- endmacro %}
