{# Features that read an entity's periods one by one. #}

{% macro lag_features(lags, totals) %}
    {% set grain, features = totals.timeline.grain, [] %}
    {% for name, distances in lags.items() %}{% for periods in lookback.checked_spans(distances, 'Lags') %}
        {% set later, earlier = lookback.edge_ago(periods, grain), lookback.edge_ago(periods + 1, grain) %}
        {% do features.append((name ~ '_lag_' ~ periods ~ grain[0], lookback.amount(name, later ~ '.', earlier ~ '.', totals))) %}
    {% endfor %}{% endfor %}
    {{ return(features) }}
{% endmacro %}


{# A measure over the periods that followed the stamp a year before. #}
{% macro year_ago_features(year_ago, totals) %}
    {% set grain, features = totals.timeline.grain, [] %}
    {% for name, periods in year_ago.items() %}
        {% set start, end = lookback.year_ago_distances(periods, grain) %}
        {% set later, earlier = lookback.edge_ago(end, grain), lookback.edge_ago(start, grain) %}
        {% do features.append((name ~ '_year_ago', lookback.amount(name, later ~ '.', earlier ~ '.', totals))) %}
    {% endfor %}
    {{ return(features) }}
{% endmacro %}


{# How many periods before the stamp those begin and end. A year of days or weeks keeps the weekday. #}
{% macro year_ago_distances(periods, grain) %}
    {% set year = {'day': 364, 'week': 52, 'month': 12}[grain] %}
    {% if periods is not integer or not 0 < periods < year %}
        {{ exceptions.raise_compiler_error("year_ago takes a number of periods from 1 to " ~ (year - 1) ~ ", not " ~ periods) }}
    {% endif %}
    {{ return([year, year - periods]) }}
{% endmacro %}


{# Slopes and decays weigh each day's own amount, so it is kept beside the running total. #}
{% macro own_day_columns(names, measures, timeline) %}
    {% set columns = [] %}
    {% for column in lookback.measure_columns(measures | selectattr('name', 'in', names) | list, timeline) %}
        {% do columns.append(lookback.column('__of_day_' ~ column.name, column.daily, none)) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}


{% macro weighted_scans(slopes, decays, windows, totals) %}
    {% set timeline = totals.timeline %}
    {% set phase = 'asked.__phase' if timeline.phases | length > 1 else 0 %}
    {% set ago = '(%s - %s)' % (
        lookback.shifted_period('asked.__day - 1', timeline.grain, phase), lookback.shifted_period('days.__day', timeline.grain, phase)
    ) %}

    {# Least squares over equally spaced periods is a weighted sum of their values. #}
    {% set fitted = [] %}
    {% for name in slopes %}{% for window in windows[1:] %}
        {% set span, value = window.span, lookback.amount(name, 'days.__of_day_', none, totals) %}
        {% set term = '(%se0 - %s) * %s' % ((span - 1) / 2, ago, '(' ~ value ~ ')') %}
        {% set slope = 'sum(' ~ lookback.in_window(term, window) ~ ') / ' ~ span * (span * span - 1) / 12 ~ 'e0' %}
        {% do fitted.append((name ~ '_slope' ~ window.suffix, slope, '0e0')) %}
    {% endfor %}{% endfor %}

    {% set decayed = [] %}
    {% for name, half_lives in decays.items() %}{% for half_life in lookback.checked_spans(half_lives, 'Half-lives') %}
        {% set sum = 'sum(pow(0.5e0, %s / %s) * (%s))' % (ago, half_life, lookback.amount(name, 'days.__of_day_', none, totals)) %}
        {% do decayed.append((name ~ '_decayed_' ~ half_life ~ timeline.grain[0], sum, '0e0')) %}
    {% endfor %}{% endfor %}

    {% set days = [] %}
    {% for name in totals.names if name.startswith('__of_day_') %}{% do days.append(name) %}{% endfor %}
    {{ return([
        {'name': 'slopes', 'days': days | join(', '), 'edge': windows[-1].edge, 'features': fitted},
        {'name': 'decays', 'days': days | join(', '), 'edge': none, 'features': decayed},
    ] | selectattr('features') | list) }}
{% endmacro %}
