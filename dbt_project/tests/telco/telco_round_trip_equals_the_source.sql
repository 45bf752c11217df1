{{ config(enabled=augmented()) }}

{% set columns = [
    'customer_id', 'gender', 'senior_citizen', 'partner', 'dependents', 'tenure', 'phone_service', 'multiple_lines',
    'internet_service', 'online_security', 'online_backup', 'device_protection', 'tech_support', 'streaming_tv',
    'streaming_movies', 'contract', 'paperless_billing', 'payment_method', 'monthly_charges', 'total_charges', 'churn',
] %}

select {{ columns | join(', ') }}, sum(side) as missing_from_the_round_trip
from (
    select 1 as side, {{ columns | join(', ') }} from {{ ref('int_telco__replicas') }}
    union all
    select -1, * from {{ ref('telco_round_trip') }}
)
group by all
having sum(side) != 0
