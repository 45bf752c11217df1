{# Features that read an entity's periods one by one, as (name, SQL on a row of the grid). #}
{% macro sequence_features(measures, slots, spans, grain, lags, slopes, decays, latest) %}
    {% set features = [] %}
    {% set entry = 'get(entries, period - first_period)' %}
    {% do lookback.require_measures(lags | list + slopes + decays | list, measures | map(attribute='name') | list, 'A lag, slope or decay') %}

    {% for name, steps in lags.items() %}{% for step in lookback.checked_spans(steps, 'Lags') %}
        {% set value = lookback.total_between(slots, name, lookback.totals_ago(step + 1), lookback.totals_ago(step)) %}
        {% do features.append((name ~ '_lag_' ~ step ~ grain[0], value)) %}
    {% endfor %}{% endfor %}

    {# Least squares over equally spaced periods is a weighted sum of their values. #}
    {% for name in slopes %}{% for span in spans[1:] %}
        {% set value = lookback.total_between(slots, name, lookback.totals_ago('ago - 1'), lookback.totals_ago('ago')) %}
        {% set sum = 'aggregate(sequence(0, %d), 0d, (total, ago) -> total + (%sd - ago) * (%s))' % (span - 1, (span - 1) / 2, value) %}
        {% do features.append((name ~ '_slope_' ~ span ~ grain[0], sum ~ ' / ' ~ span * (span * span - 1) / 12 ~ 'd')) %}
    {% endfor %}{% endfor %}

    {% for name, half_lives in decays.items() %}{% for half_life in lookback.checked_spans(half_lives, 'Half-lives') %}
        {% set value = lookback.total_between(slots, name, 'totals[i - 1]', 'totals[i]') %}
        {% set weight = 'pow(0.5d, (period - periods[i - 1]) / ' ~ half_life ~ ')' %}
        {% set sum = 'aggregate(sequence(1, %s), 0d, (total, i) -> total + %s * (%s))' % (entry, weight, value) %}
        {% do features.append((name ~ '_decayed_' ~ half_life ~ grain[0], sum)) %}
    {% endfor %}{% endfor %}

    {% for name in latest %}{% do features.append((name, 'get(__latest_' ~ name ~ ', ' ~ entry ~ ' - 1)')) %}{% endfor %}
    {{ return(features) }}
{% endmacro %}
