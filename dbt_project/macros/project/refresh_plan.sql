{#
  Which months of a table must be computed again.

  A table remembers its SQL and a digest of each month of its input, so it notices new, late, corrected and deleted rows
  however they came about. That is sound only for a model that is one call of a feature macro: SQL around the call
  could tie any row to any other.
#}

{# The first and last line of such a call. `inputs` are (relation, time column), and `ahead` is how far a row looks. #}
{% macro refreshable(timeline, inputs=[], ahead=0) -%}
    {%- set named = [[timeline.events | string, timeline.time]] -%}
    {%- for relation, time in inputs %}{% do named.append([relation | string, time]) %}{% endfor -%}
    -- lookback {{ tojson({'inputs': named, 'grain': timeline.grain, 'timezone': timeline.timezone, 'ahead': ahead}) }}
{%- endmacro %}

{% macro end_of_refreshable() %}/* end of lookback */{% endmacro %}

{# A period before any other, which the plan replaces. #}
{% macro first_wanted_period() %}/* from */ -9999999{% endmacro %}


{# `from` is none to build the whole table, empty if nothing has changed, or else the first month, as 2020-12. #}
{% macro refresh_plan(sql, existing) %}
    {% set whole = {'from': none, 'sql': sql, 'state': none} %}
    {% set call = modules.re.fullmatch('(?s)\\s*-- lookback ([^\\n]*)\\n(.*)/\\* end of lookback \\*/\\s*', sql) %}
    {% if not call or '__dbt__cte__' in sql or lookback.end_of_refreshable() in call[2] %}{{ return(whole) }}{% endif %}
    {% set source = fromjson(call[1]) %}
    {% set state = lookback.input_state(source) %}
    {% if not state %}{{ return(whole) }}{% endif %}

    {% set as_of = lookback.as_of_date(source.inputs[0][0], source.inputs[0][1], source.timezone) ~ ' as as_of' %}
    {% set pinned = call[2].replace(as_of, "date '" ~ state.pop('as_of') ~ "' as as_of") %}
    {% do state.update(definition=local_md5(call[2].replace(as_of, '') ~ config.get('options'))) %}
    {% set stored = lookback.stored_state(existing) if existing and not flags.FULL_REFRESH else {} %}
    {% set selects = modules.re.findall('(?i)\\bselect\\b|\\b(?:current_\\w+|now|randn?|uuid)\\b', model.raw_code) %}
    {% if stored.definition != state.definition or stored.last > state.last or selects %}
        {{ return({'from': none, 'sql': pinned, 'state': state}) }}
    {% endif %}

    {% set changed = ([stored.owed] if stored.owed else []) + ([stored.last[:7]] if stored.last != state.last else []) %}
    {% for month in state.months | list + stored.months | list if state.months.get(month) != stored.months.get(month) %}
        {% do changed.append(month) %}
    {% endfor %}
    {% if not changed %}{{ return({'from': ''}) }}{% endif %}
    {% if changed | min <= state.first %}{{ return({'from': none, 'sql': pinned, 'state': state}) }}{% endif %}

    {% set days = source.ahead * {'day': 1, 'week': 7, 'month': 31}[source.grain] %}
    {% set month = (modules.datetime.date.fromisoformat(changed | min ~ '-01') - modules.datetime.timedelta(days)).isoformat()[:7] %}
    {% set period = lookback.period_of("date_sub(date '" ~ month ~ "-01', 1)", source.grain) %}
    {{ return({'from': month, 'sql': pinned.replace(lookback.first_wanted_period(), period), 'state': state, 'stored': stored}) }}
{% endmacro %}


{# A digest of the closed input behind each month of stamps, with the first month, the last stamp and the as-of date. #}
{% macro input_state(source) %}
    {% do run_query('set spark.sql.legacy.allowHashOnMapType = true') %}
    {% set query %}
        with days as (
            {%- for relation, time in source.inputs %}
            {%- set columns = run_query('select * from ' ~ relation ~ ' limit 0').column_names %}
            {{ 'union all' if not loop.first }}
            select
                {{ loop.first }} as is_event,
                {{ lookback.day_of(adapter.quote(time), source.timezone) if time else "date '1000-01-01'" }} as day,
                -- A hash skips nulls, so their places are hashed too. The shift keeps the sum from overflowing.
                sum(xxhash64({% for name in columns %}{{ adapter.quote(name) }}, isnull({{ adapter.quote(name) }}), {% endfor %}{{ loop.index }}) >> 20) as digest
            from {{ relation }}
            group by 2
            {%- endfor %}
        ),
        dated as (
            select *, {{ lookback.complete_before(source.inputs[0][0], source.timezone) or 'date_add(max(if(is_event, day, null)) over (), 1)' }} as as_of
            from days
            where day is not null
        )
        select
            {{ lookback.stamp_month(source.timezone) }},
            hex(sum(digest)),
            string(as_of),
            string({{ lookback.period_last_day(lookback.period_of('as_of', source.grain) ~ ' - 1', source.grain) }}),
            max(if(is_event, datediff(as_of, day), null))
        from (select *, {{ lookback.period_last_day(lookback.period_of('day', source.grain), source.grain) }} as period_end from dated)
        where period_end < as_of
        group by 1, as_of
    {% endset %}
    {% set rows = run_query(query).rows %}
    {% set events = rows | rejectattr(4, 'none') | list %}
    {% if not events %}{{ return(none) }}{% endif %}
    {% if events | map(attribute=4) | max > 50 * 366 %}
        {{ exceptions.raise_compiler_error(
            "The events of " ~ this.identifier ~ " run from " ~ events | map(attribute=0) | min ~ " to " ~ rows[0][2]
            ~ ", and the limit is 50 years. Leave out stray dates in its staging model, or check --as-of."
        ) }}
    {% endif %}
    {% set months = {} %}
    {% for row in rows %}{% do months.update({row[0]: row[1]}) %}{% endfor %}
    {{ return({'format': 1, 'months': months, 'first': events | map(attribute=0) | min, 'last': rows[0][3], 'as_of': rows[0][2]}) }}
{% endmacro %}


{% macro stored_state(relation) %}
    {% set text = run_query("show tblproperties " ~ relation ~ " ('lookback')").rows[0][1] %}
    {% set state = fromjson(text, {}) or {} %}
    {{ return(state if state.format == 1 else {}) }}
{% endmacro %}


{% macro store_state(relation, state) %}
    {% do run_query("alter table " ~ relation ~ " set tblproperties ('lookback' = " ~ lookback.text_literal(tojson(state)) ~ ")") %}
{% endmacro %}
