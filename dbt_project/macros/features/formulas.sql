{# The end of a feature model's query. Spark and DuckDB both run it. #}
{% macro feature_formulas(timeline, windows, scans, features, quotients, derived) -%}
{%- set calendar = ['year', 'month', 'weekofyear'] -%}
{%- set names = derived | list + (features + quotients) | map('first') | list + calendar -%}
{%- do lookback.require_usable_names(names, timeline) -%}

{%- for scan in scans -%}
{{ lookback.scan_step(scan, timeline) }},

{% endfor -%}
windows as (
    select
        {{ lookback.row_key(timeline) }},
        event_timestamp,
        period_end,
        stamp_month,
        __day - now.__first_event_day as __days_observed
        {%- for window in windows %},
        __day - {{ window.edge }}__day as __days_in_{{ window.name }}
        {%- endfor %}
        {%- for name, formula in features %},
        {{ formula }} as {{ name }}
        {%- endfor %}
    from looked_up
    {%- for scan in scans %}
    left join {{ scan.name }} using ({{ timeline.key }}, event_timestamp)
    {%- endfor %}
),

features as (
    select
        *
        {%- for name, numerator, denominator in quotients %},
        try_divide({{ numerator }}, {{ denominator }}) as {{ name }}
        {%- endfor %}
        {%- for part in calendar %},
        {{ part }}(period_end) as {{ part }}
        {%- endfor %}
    from windows
)
{%- for name, sql in derived.items() %},

{{ name }}__added as (
    select *, {{ adapter.lookback.row_wise(name, sql) if adapter.lookback is defined else sql }} as {{ name }}
    from {{ 'features' if loop.first else loop.previtem[0] ~ '__added' }}
)
{%- endfor %}

select
    {% for column in timeline.columns %}{{ adapter.quote(column) }}, {% endfor %}event_timestamp, period_end,
    {{ names | reject('in', lookback.helper_names(names)) | join(', ') | wordwrap(116) | indent }},
    stamp_month
from {{ (derived | list)[-1] ~ '__added' if derived else 'features' }}
{%- endmacro %}


{# A name that starts with an underscore is there for `derived` to use, and is no column of the model. #}
{% macro helper_names(names) %}
    {% set helpers = [] %}
    {% for name in names if name.startswith('_') %}{% do helpers.append(name) %}{% endfor %}
    {{ return(helpers) }}
{% endmacro %}


{% macro require_usable_names(names, timeline) %}
    {% if names | length > 2000 %}
        {{ exceptions.raise_compiler_error("That is " ~ names | length ~ " features, and the limit is 2000. Divide them among several models.") }}
    {% endif %}
    {% set taken = names + timeline.columns | map('lower') | list + ['event_timestamp', 'period_end', 'stamp_month'] %}
    {% for name in names if not modules.re.fullmatch('_?[a-z][a-z0-9]*(_[a-z0-9]+)*', name) or taken.count(name) > 1 %}
        {{ exceptions.raise_compiler_error(
            "A feature cannot be called " ~ name ~ ": names must differ, and be lower-case letters, digits and single "
            ~ "underscores. To name a split's columns yourself, give its values as {'name': 'value'}."
        ) }}
    {% endfor %}
{% endmacro %}
