{{ config(materialized='view', enabled=loaded('telco_iranian')) }}

select
    subscription_length as tenure_months,
    age,
    frequency_of_use + frequency_of_sms as engagement_score,
    charge_amount as payment_score,
    seconds_of_use as usage_score,
    complains as support_score,
    frequency_of_use as transaction_count,
    customer_value as total_payment_amount,
    tariff_plan - 1 as auto_renew_count,
    call_failure as cancel_count,
    churn
from {{ source('telco_iranian', 'customers') }}
