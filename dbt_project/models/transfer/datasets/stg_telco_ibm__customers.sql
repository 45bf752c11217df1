{{ config(materialized='view', enabled=loaded('telco_ibm')) }}

with counted as (
    select
        *,
        phone_service + cast(lower(internet_service) != 'no' as int) + size(filter(
            array(
                multiple_lines, online_security, online_backup, device_protection,
                tech_support, streaming_tv, streaming_movies
            ),
            answer -> lower(answer) = 'yes'
        )) as services
    from {{ source('telco_ibm', 'customers') }}
)

select
    customer_id,
    gender,
    tenure as tenure_months,
    services as engagement_score,
    monthly_charges as payment_score,
    total_charges as usage_score,
    tenure as transaction_count,
    monthly_charges as avg_payment_amount,
    total_charges as total_payment_amount,
    services as service_count,
    cast(lower(contract) != 'month-to-month' as int) as auto_renew_count,
    churn
from counted
