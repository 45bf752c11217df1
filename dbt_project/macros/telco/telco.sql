{# Synthetic events are made only once `lookback augment` has asked for them. Its options hold for later builds. #}
{% macro augmented() %}
    {{ return(lookback.loaded('telco_ibm') and 'telco' in saved_options()) }}
{% endmacro %}


{% macro telco_option(name) %}
    {{ return(saved_options().telco[name] if lookback.augmented() else none) }}
{% endmacro %}


{# Those that `lookback train churn --on telco --horizon N` has asked for. #}
{% macro telco_horizons() %}
    {{ return(saved_options().get('telco_horizons', []) if lookback.augmented() else []) }}
{% endmacro %}


{% macro telco_as_of() -%}
    date '{{ lookback.telco_option('as_of') }}'
{%- endmacro %}


{% macro telco_money(amount) -%}
    cast({{ amount }} as {{ 'decimal(12, 2)' if lookback.telco_option('decimal') else 'double' }})
{%- endmacro %}


{# A number in [0, 1) that depends on the customer's id and the purpose alone. #}
{% macro telco_draw(purpose) -%}
    (pmod(xxhash64('{{ purpose }}', customer_id), 1000000000) / 1000000000)
{%- endmacro %}


{# A (customerID, feature, value) row for each of these answers that is not a kind of "No". #}
{% macro telco_answers(answers) %}
select customer_id as `customerID`, feature, value
from {{ ref('int_telco__replicas') }}
lateral view explode(map(
    {%- for feature, value in answers.items() %}
    '{{ feature }}', {{ value }}{{ ',' if not loop.last }}
    {%- endfor %}
)) as feature, value
where value not in ('No', 'No phone service', 'No internet service')
{% endmacro %}
