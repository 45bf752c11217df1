{#
  The columns of the running totals. Each is {name, daily, running}: `daily` aggregates one day's events, and `running`
  is how days are combined, by 'sum', 'min', 'max' or 'last'. With none, the column holds its own day's value.
  A column with `from_previous` is worked out from `__active_before`, the entity's last active day before this one.
  A 'weighted_sum' is a sum of doubles. Its `weighted` is SQL on the day's other columns and `__days_since_first`.
#}
{% macro column(name, daily, running, from_previous=none, millionths=false, weighted=none) %}
    {{ return({
        'name': name, 'daily': daily, 'running': running, 'from_previous': from_previous, 'millionths': millionths,
        'weighted': weighted,
    }) }}
{% endmacro %}


{% macro filtered(aggregate, condition) -%}
    {{ aggregate }}{{ ' filter (where ' ~ condition ~ ')' if condition }}
{%- endmacro %}


{#
  A sum is two integers, whole units and millionths, so that the difference of two running totals is exact.
  A count of what is distinct in each period has a total for each phase.
#}
{% macro measure_columns(measures, timeline) %}
    {% set columns = [] %}
    {% for measure in measures %}
        {% if measure.function == 'sum' %}
            {% set whole = lookback.filtered('sum(__' ~ measure.of ~ ')', measure.filter) %}
            {% set millionths = lookback.filtered('sum(__' ~ measure.of ~ '__millionths)', measure.filter) %}
            {% do columns.append(lookback.column(measure.name, whole, 'sum', millionths=true)) %}
            {% do columns.append(lookback.column(measure.name ~ '__millionths', millionths, 'sum')) %}
        {% elif measure.function == 'count_distinct' %}
            {% for phase in timeline.phases %}
                {% set count = lookback.filtered('count_if(' ~ lookback.is_new_in_period(measure, timeline, phase) ~ ')', measure.filter) %}
                {% do columns.append(lookback.column(lookback.phased(measure.name, phase, timeline), count, 'sum')) %}
            {% endfor %}
        {% else %}
            {% set count = 'count_if(' ~ lookback.is_new(measure) ~ ')' if measure.function == 'count_once'
                else measure.function ~ '(' ~ measure.argument ~ ')' %}
            {% do columns.append(lookback.column(measure.name, lookback.filtered(count, measure.filter), 'sum')) %}
        {% endif %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{# What features and labels both need: when an entity's rows begin, and how many of its days were active. #}
{% macro activity_columns(active) %}
    {{ return([
        lookback.column('__first_event_day', '__day', 'min'),
        lookback.column('active_days', 'max(if(' ~ active ~ ', 1, 0))', 'sum'),
    ]) }}
{% endmacro %}


{% macro timing_columns(active, flag, since, timeline) %}
    {% set active_day = lookback.filtered('max(__day)', active) %}
    {% set columns = [
        lookback.column('__first_active_day', active_day, 'min'),
        lookback.column('__last_active_day', active_day, 'max'),
        lookback.column('__active_day_before_last', 'null', 'max', from_previous='__active_before'),
    ] %}
    {% for phase in timeline.phases %}
        {% set opens_period = lookback.is_in_later_period('__active_before', timeline.grain, phase) %}
        {% do columns.append(lookback.column(lookback.phased(flag, phase, timeline), 'null', 'sum', from_previous='if(' ~ opens_period ~ ', 1, 0)')) %}
    {% endfor %}
    {% for name, condition in since.items() %}
        {% do columns.append(lookback.column(name ~ '__last_day', lookback.filtered('max(__day)', condition), 'max')) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{% macro latest_columns(latest, timeline) %}
    {% set columns = [] %}
    {% for name, value in latest.items() %}
        {% do columns.append(lookback.column(name ~ '__latest', lookback.value_at_end('max', value, none, timeline), 'last')) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{# The value of a day's first (`min`) or last (`max`) event that has one. The value itself settles a tie. #}
{% macro value_at_end(end, value, condition, timeline) -%}
    {%- set has_value = '(' ~ value ~ ') is not null' ~ (' and (' ~ condition ~ ')' if condition else '') -%}
    ({{ lookback.filtered(end ~ '(struct(' ~ timeline.time ~ ' as at, ' ~ value ~ ' as value))', has_value) }}).value
{%- endmacro %}


{% macro phased(name, phase, timeline) -%}
    {{ name }}{{ '__' ~ phase if timeline.phases | length > 1 }}
{%- endmacro %}


{#
  SQL for the amount of a measure in `later`, less that in `earlier` if it is given. Each is what stands before a
  column's name, such as `now.`.
#}
{% macro amount(name, later, earlier, totals) -%}
    {%- set timeline = totals.timeline -%}
    {%- if name ~ '__millionths' in totals.names -%}
        ({{ lookback.difference(name, later, earlier) }} * 1e6 + {{ lookback.difference(name ~ '__millionths', later, earlier) }}) / 1e6
    {%- elif name in totals.names -%}
        {{ lookback.difference(name, later, earlier) }}
    {%- else -%}
        case __phase{% for phase in timeline.phases %} when {{ phase }} then {{ lookback.difference(name ~ '__' ~ phase, later, earlier) }}{% endfor %} end
    {%- endif -%}
{%- endmacro %}


{% macro difference(name, later, earlier) -%}
    {{ '(' ~ later ~ name ~ ' - ' ~ earlier ~ name ~ ')' if earlier else later ~ name }}
{%- endmacro %}
