{# Aggregates that do not add up over periods, as {columns, scans}. The totals keep what each needs of a day. #}
{% macro statistics_of(statistics, windows, timeline, until=none) %}
    {% set columns, scans = [], [] %}
    {% for name, expression in statistics.items() %}
        {% set call = lookback.parse_statistic(name, expression) %}
        {% set stored = lookback.statistic_columns(name, call, timeline) %}
        {% set features = [] %}
        {% for window in windows %}
            {% do features.append((name ~ window.suffix, lookback.statistic_over(name, call, window), 0 if 'distinct' in call.function else none)) %}
        {% endfor %}
        {% set days = 'explode(' ~ name ~ '__values) as __value' if stored[0].name.endswith('__values')
            else stored | map(attribute='name') | join(', ') %}
        {% do columns.extend(stored) %}
        {% do scans.append({'name': name ~ '__windows', 'days': days, 'edge': windows[-1].edge, 'until': until, 'features': features}) %}
    {% endfor %}
    {{ return({'columns': columns, 'scans': scans}) }}
{% endmacro %}


{% macro parse_statistic(name, expression) %}
    {% set functions = [
        'min', 'max', 'mean', 'variance', 'stddev', 'first', 'last', 'distinct', 'approx_distinct', 'percentile', 'mode',
    ] %}
    {% set call = lookback.parse_call(expression, functions) %}
    {% if not call %}
        {{ exceptions.raise_compiler_error(
            "The statistic " ~ name ~ " must be one call of " ~ functions | join(', ') ~ ", not " ~ expression
        ) }}
    {% endif %}
    {% set arguments = lookback.split_arguments(call.argument) %}
    {{ return(dict(call, argument=arguments[0], options=arguments[1:])) }}
{% endmacro %}


{% macro statistic_columns(name, call, timeline) %}
    {% if call.function in ('min', 'max') %}
        {% set daily = {'__of_day': lookback.filtered(call.function ~ '(' ~ call.argument ~ ')', call.filter)} %}
    {% elif call.function in ('first', 'last') %}
        {% set daily = {'__of_day': lookback.value_at_end('min' if call.function == 'first' else 'max', call.argument, call.filter, timeline)} %}
    {% elif call.function == 'mean' %}
        {% set daily = {
            '__sum': lookback.filtered('sum(double(' ~ call.argument ~ '))', call.filter),
            '__count': lookback.filtered('count(' ~ call.argument ~ ')', call.filter),
        } %}
    {% else %}
        {% set collect = 'collect_set' if 'distinct' in call.function else 'collect_list' %}
        {% set value = 'double(' ~ call.argument ~ ')' if call.function in ('variance', 'stddev') else call.argument %}
        {% set daily = {'__values': lookback.filtered(collect ~ '(' ~ value ~ ')', call.filter)} %}
    {% endif %}
    {% set columns = [] %}
    {% for ending, aggregate in daily.items() %}{% do columns.append(lookback.column(name ~ ending, aggregate, none)) %}{% endfor %}
    {{ return(columns) }}
{% endmacro %}


{% macro statistic_over(name, call, window) -%}
    {%- set of_day, value = 'days.' ~ name ~ '__of_day', lookback.in_window('days.__value', window) -%}
    {%- if call.function in ('min', 'max') -%}
        {{ call.function }}({{ lookback.in_window(of_day, window) }})
    {%- elif call.function in ('first', 'last') -%}
        {{ 'min_by' if call.function == 'first' else 'max_by' }}({{ of_day }}, {{ lookback.in_window('if(' ~ of_day ~ ' is null, null, days.__day)', window) }})
    {%- elif call.function == 'mean' -%}
        try_divide(sum({{ lookback.in_window('days.' ~ name ~ '__sum', window) }}), sum({{ lookback.in_window('days.' ~ name ~ '__count', window) }}))
    {%- elif call.function == 'distinct' -%}
        size(collect_set({{ value }}))
    {%- elif call.function == 'mode' -%}
        mode({{ value }}, true)
    {%- elif call.function == 'percentile' -%}
        {#- At the greatest accuracy it is exact, and unlike percentile_disc it keeps the values' type. -#}
        percentile_approx({{ ([value] + call.options + [2147483647])[:3] | join(', ') }})
    {%- else -%}
        {%- set functions = {'variance': 'var_samp', 'stddev': 'stddev_samp', 'approx_distinct': 'approx_count_distinct'} -%}
        {{ functions[call.function] }}({{ ([value] + call.options) | join(', ') }})
    {%- endif -%}
{%- endmacro %}
