{# Features that are differences of running totals. Each is (name, SQL on a row of `looked_up`). #}

{# The single period and these longer windows, each as {span, name, suffix, edge}. #}
{% macro windows_of(spans, grain) %}
    {% set windows = [] %}
    {% for span in lookback.checked_spans([1] + spans, 'Windows') %}
        {% set name = span ~ grain[0] %}
        {% do windows.append({'span': span, 'name': name, 'suffix': '_' ~ name if span > 1 else '', 'edge': lookback.edge_ago(span, grain)}) %}
    {% endfor %}
    {{ return(windows) }}
{% endmacro %}


{% macro edge_ago(periods, grain) %}ago_{{ periods }}{{ grain[0] }}{% endmacro %}


{# The days at which a row reads the totals, with their distances from its stamp. #}
{% macro edges_of(windows, lags, grain, year_ago={}) %}
    {% set distances = windows | map(attribute='span') | list %}
    {% for listed in lags.values() %}{% for periods in lookback.checked_spans(listed, 'Lags') %}
        {% do distances.extend([periods, periods + 1]) %}
    {% endfor %}{% endfor %}
    {% for periods in year_ago.values() %}{% do distances.extend(lookback.year_ago_distances(periods, grain)) %}{% endfor %}
    {% set edges = {'now': 0} %}
    {% for periods in distances | sort %}{% do edges.update({lookback.edge_ago(periods, grain): -periods}) %}{% endfor %}
    {{ return(edges) }}
{% endmacro %}


{% macro window_features(names, lifetime, windows, totals) %}
    {% set features = [] %}
    {% for name in names %}{% for window in windows %}
        {% do features.append((name ~ window.suffix, lookback.amount(name, 'now.', window.edge ~ '.', totals))) %}
    {% endfor %}{% endfor %}
    {% for name in lifetime %}{% do features.append((name ~ '_lifetime', lookback.amount(name, 'now.', none, totals))) %}{% endfor %}
    {{ return(features) }}
{% endmacro %}


{% macro timing_features(since) %}
    {% set features = [
        ('active_days_lifetime', 'now.active_days'),
        ('recency_days', 'bigint(__day - now.__last_active_day)'),
        ('tenure_days', 'bigint(__day - now.__first_active_day)'),
        ('last_gap_days', 'bigint(now.__last_active_day - now.__active_day_before_last)'),
        ('mean_gap_days', 'try_divide(now.__last_active_day - now.__first_active_day, now.active_days - 1)'),
    ] %}
    {% for name in since %}{% do features.append(('days_since_' ~ name, 'bigint(__day - now.' ~ name ~ '__last_day)')) %}{% endfor %}
    {{ return(features) }}
{% endmacro %}


{% macro latest_features(latest) %}
    {% set features = [] %}
    {% for name in latest %}{% do features.append((name, 'now.' ~ name ~ '__latest')) %}{% endfor %}
    {{ return(features) }}
{% endmacro %}
