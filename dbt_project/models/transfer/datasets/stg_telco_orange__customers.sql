{{ config(materialized='view', enabled=loaded('telco_orange')) }}

with totals as (
    select
        *,
        total_day_calls + total_eve_calls + total_night_calls + total_intl_calls as calls,
        total_day_charge + total_eve_charge + total_night_charge + total_intl_charge as charges
    from {{ loaded_parts('telco_orange', ['train', 'test']) }}
)

select
    account_length as tenure_months,
    calls as engagement_score,
    charges as payment_score,
    total_day_minutes + total_eve_minutes + total_night_minutes + total_intl_minutes as usage_score,
    customer_service_calls as support_score,
    calls as transaction_count,
    try_divide(charges, account_length) as avg_payment_amount,
    charges as total_payment_amount,
    international_plan + voice_mail_plan as service_count,
    customer_service_calls as cancel_count,
    churn
from totals
