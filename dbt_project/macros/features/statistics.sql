{# Aggregates that do not add up over periods, as (name, aggregate, its value in a window without events). #}
{% macro statistic_features(statistics, suffix, timeline) %}
    {% set timed = 'struct(' ~ adapter.quote(timeline.time) ~ ' as at, {x} as value)' %}
    {% set forms = {
        'min': 'min({x}){filter}', 'max': 'max({x}){filter}',
        'mean': 'avg(double({x})){filter}', 'variance': 'var_samp({x}){filter}', 'stddev': 'stddev_samp({x}){filter}',
        'first': '(min(' ~ timed ~ '){filter}).value', 'last': '(max(' ~ timed ~ '){filter}).value',
        'distinct': 'size(collect_set({x}){filter})', 'approx_distinct': 'approx_count_distinct({x}){filter}',
        'percentile': 'percentile_approx({x}){filter}', 'mode': 'mode({x}, true){filter}',
    } %}
    {% set features = [] %}
    {% for name, expression in statistics.items() %}
        {% set call = lookback.parse_call(expression, forms) %}
        {% if not call %}
            {{ exceptions.raise_compiler_error(
                "The statistic " ~ name ~ " must be one call of " ~ forms | join(', ') ~ ", not " ~ expression
            ) }}
        {% endif %}
        {% for span, ending in suffix.items() %}
            {% set conditions = ['__age < ' ~ span] + ([call.filter] if call.filter else []) %}
            {% if call.function in ('first', 'last') %}{% do conditions.append('(' ~ call.argument ~ ') is not null') %}{% endif %}
            {% set form = forms[call.function].partition('{x}') %}
            {% set aggregate = form[0] ~ call.argument ~ form[2].replace('{filter}', ' filter (where (' ~ conditions | join(') and (') ~ '))') %}
            {% do features.append((name ~ ending, aggregate, 0 if 'distinct' in call.function else 'null')) %}
        {% endfor %}
    {% endfor %}
    {{ return(features) }}
{% endmacro %}


{# Each event is repeated for every row whose longest window holds it, so these cost more than measures do. #}
{% macro window_statistics(features, longest, timeline) %}
window_statistics as (
    select
        __entity,
        __period + __age as period
        {%- for name, aggregate, _ in features %},
        {{ aggregate }} as {{ name }}
        {%- endfor %}
    from (select /*+ repartition(__entity) */ *, (select last_period from closed) as last_period from dated)
    lateral view explode(sequence(0, {{ longest - 1 }})) as __age
    where __period + __age between {{ lookback.first_wanted_period() }} and last_period
        and {{ lookback.is_published('__period + __age', timeline) }}
    group by __entity, __period + __age
),
{% endmacro %}
