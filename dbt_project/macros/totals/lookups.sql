{#
  Steps that end in `looked_up`: the rows of `asked`, with a struct for each edge that holds the totals before its day.
  Before an entity's first event they are 0. For rows that are bound for Python, lookback.store does this step itself.

  A history keeps a day's totals as an array. As a struct they would count as many fields, Spark would not fuse the
  lookups with the join, and it would copy an entity's whole history for each of its rows.
#}
{% macro lookups(totals, edges) -%}
{%- set timeline = totals.timeline -%}
{%- set sums = totals.columns | selectattr('running', 'eq', 'sum') | map(attribute='name') | list -%}
{%- set numbers = sums + totals.columns | selectattr('running', 'in', ['min', 'max']) | map(attribute='name') | list -%}
{%- set values = totals.columns | selectattr('running', 'in', ['last', 'weighted_sum']) | map(attribute='name') | list -%}
histories as (
    select
        {{ timeline.key }},
        history[0].__day as __first_day,
        array_prepend(history.__totals, array_repeat(0L, {{ numbers | length }})) as __totals,
        {%- for name in values %}
        history.{{ name }},
        {%- endfor %}
        -- For each day from the first to the last, the entry of __totals that holds at its end.
        flatten(transform(history, (entry, i) -> array_repeat(i + 1, entry.__days_held))) as __entries
    from (
        select
            {{ timeline.key }},
            sort_array(collect_list(struct(
                __day,
                if(__next_day = {{ lookback.no_next_day() }}, 1, __next_day - __day) as __days_held,
                array({{ numbers | join(', ') }}) as __totals
                {%- for name in values %},
                {{ name }}
                {%- endfor %}
            ))) as history
        from (select /*+ repartition({{ timeline.key }}) */ * from totals where __first_event_day is not null)
        group by {{ timeline.key }}
    )
),

entries as (
    select /*+ merge(histories) */
        asked.*
        {%- for name in values %},
        get({{ name }}, {{ lookback.entry_before('now') }} - 1) as {{ name }}
        {%- endfor %}
        {%- for edge in edges %},
        get(__totals, {{ lookback.entry_before(edge) }}) as {{ edge }}__totals
        {%- endfor %}
    from asked
    left join histories on {{ lookback.same_key('asked', 'histories', timeline) }}
),

looked_up as (
    select
        *
        {%- for edge in edges %},
        struct(
            {%- for name in (numbers if edge == 'now' else sums) %}{{ ', ' if not loop.first }}{{ edge }}__totals[{{ loop.index0 }}] as {{ name }}{% endfor %}
            {%- for name in values if edge == 'now' %}, {{ name }}{% endfor -%}
        ) as {{ edge }}
        {%- endfor %}
    from entries
)
{%- endmacro %}


{% macro entry_before(edge) -%}
    coalesce(get(__entries, least({{ edge }}__day - __first_day, size(__entries)) - 1), 0)
{%- endmacro %}
