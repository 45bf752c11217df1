{# An entity's habits over its whole past. Each is kept with the running totals, so no row has to read that past. #}

{#
  Amounts a day, with weights that halve over a half-life, as {columns, features}.

  A day's amount is stored times a weight that doubles with each half-life since the entity's first event, so that the
  column is a plain running sum. A row scales it back. The weights run from 2^-900 to 2^900, which a double can hold.
#}
{% macro decayed_rates_of(decayed_rates, columns, timeline) %}
    {% set stored = {'names': columns | map(attribute='name') | list, 'timeline': timeline} %}
    {% set sums, features = [], [] %}
    {% for name, half_lives in decayed_rates.items() %}{% for half_life in lookback.checked_spans(half_lives, 'Half-lives') %}
        {% set feature = name ~ '_decayed_rate_' ~ half_life ~ timeline.grain[0] %}
        {% set days = half_life * {'day': 1, 'week': 7, 'month': 30.4375}[timeline.grain] %}
        {% set too_long = "raise_error('An entity has events over more than 1,800 half-lives of %s. Choose a longer one.')" % feature %}
        {% set weight = 'if(__days_since_first > %s, %s, pow(2e0, __days_since_first / %se0 - 900))' % (1800 * days, too_long, days) %}
        {% set weighted = weight ~ ' * ' ~ lookback.amount(name, '', none, stored) %}
        {% do sums.append(lookback.column(feature ~ '__weighted', 'cast(null as double)', 'weighted_sum', weighted=weighted)) %}
        {% set scale = 'pow(2e0, 900 - (__day - 1 - now.__first_event_day) / %se0)' % days %}
        {% do features.append((feature, 'now.%s__weighted * %s * %.17e' % (feature, scale, 1 - 0.5 ** (1 / days)))) %}
    {% endfor %}{% endfor %}
    {{ return({'columns': sums, 'features': features}) }}
{% endmacro %}


{# The sample standard deviation of the gaps between active days, from the exact sum of their squares. #}
{% macro gap_spread_of(is_wanted) %}
    {% set square = 'bigint(__day - __active_before) * (__day - __active_before)' %}
    {% set gaps, span = '(now.active_days - 1)', 'bigint(now.__last_active_day - now.__first_active_day)' %}
    {% set variance = 'try_divide(%s * now.__squared_gaps - %s * %s, %s * (%s - 1))' % (gaps, span, span, gaps, gaps) %}
    {{ return({
        'columns': [lookback.column('__squared_gaps', 'null', 'sum', from_previous=square)] if is_wanted else [],
        'features': [('gap_stddev_days', 'sqrt(' ~ variance ~ ')')] if is_wanted else [],
    }) }}
{% endmacro %}


{# Measures over the purchases of the last day that had any, as {columns, features}. #}
{% macro last_purchase_of(last_purchase, measures, active, timeline) %}
    {% set columns = [] %}
    {% for name, measured in last_purchase.items() %}
        {% set measure = measures | selectattr('name', 'eq', measured) | first %}
        {% set filter = '(%s) and (%s)' % (measure.filter, active) if measure.filter else active %}
        {% set daily = lookback.measure_columns([dict(measure, filter=filter)], timeline) | map(attribute='daily') | list %}
        {% set amount = 'coalesce((%s * 1e6 + %s) / 1e6, 0)' % (daily[0], daily[1]) if measure.function == 'sum' else daily[0] %}
        {% do columns.append(lookback.column(name ~ '__latest', 'if(count_if(%s) > 0, %s, null)' % (active, amount), 'last')) %}
    {% endfor %}
    {{ return({'columns': columns, 'features': lookback.latest_features(last_purchase)}) }}
{% endmacro %}
