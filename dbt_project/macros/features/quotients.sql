{# Features that divide one window's column by another. Each is (name, numerator, denominator). #}

{# `observed` is the column of the days that the entity has been seen for, which a window cannot exceed. #}
{% macro rate_features(names, observed, windows) %}
    {% set features = [] %}
    {% for name in names %}
        {% for window in windows %}
            {% set days = 'if(%s > __days_in_%s, __days_in_%s, %s)' % (observed, window.name, window.name, observed) %}
            {% do features.append((name ~ '_per_day' ~ window.suffix, name ~ window.suffix, days)) %}
        {% endfor %}
        {% do features.append((name ~ '_per_day_lifetime', name ~ '_lifetime', observed)) %}
    {% endfor %}
    {{ return(features) }}
{% endmacro %}


{% macro ratio_features(ratios, counted, lifetime, windows) %}
    {% set features = [] %}
    {% for name, pair in ratios.items() %}
        {% do lookback.require_measures(pair, counted, 'The ratio ' ~ name) %}
        {% set has_lifetime = pair[0] in lifetime and pair[1] in lifetime %}
        {% for suffix in windows | map(attribute='suffix') | list + (['_lifetime'] if has_lifetime else []) %}
            {% do features.append((name ~ suffix, pair[0] ~ suffix, pair[1] ~ suffix)) %}
        {% endfor %}
    {% endfor %}
    {{ return(features) }}
{% endmacro %}


{% macro share_features(measures, splits, windows) %}
    {% set features = [] %}
    {% set second_longest = windows[-2:][0].span %}
    {% for part in measures if part.split %}{% for span in splits[part.split].get('shares', [second_longest]) %}
        {% set window = windows | selectattr('span', 'eq', span) | first %}
        {% if not window %}
            {{ exceptions.raise_compiler_error("The split " ~ part.split ~ " has shares over " ~ span ~ " periods, which is not a window") }}
        {% endif %}
        {% do features.append((part.name ~ window.suffix ~ '_perc', part.name ~ window.suffix, part.of ~ window.suffix)) %}
    {% endfor %}{% endfor %}
    {{ return(features) }}
{% endmacro %}


{% macro trend_features(names, counted, windows) %}
    {% do lookback.require_measures(names, counted, 'trends') %}
    {% set features = [] %}
    {% for name in names %}{% for short, long in zip(windows, windows[1:]) %}
        {% do features.append((name ~ '_' ~ short.name ~ '_over' ~ long.suffix, name ~ short.suffix, name ~ long.suffix)) %}
    {% endfor %}{% endfor %}
    {{ return(features) }}
{% endmacro %}
