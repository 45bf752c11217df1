{{ config(materialized='view', enabled=loaded('subscription_generic')) }}

select
    part || ':' || customer_id as customer_id,
    gender,
    tenure as tenure_months,
    age,
    usage_frequency as engagement_score,
    payment_delay as payment_score,
    usage_frequency as usage_score,
    support_calls as support_score,
    usage_frequency as transaction_count,
    try_divide(total_spend, tenure + 1) as avg_payment_amount,
    total_spend as total_payment_amount,
    nullif(array_position(array('basic', 'standard', 'premium'), lower(subscription_type)), 0) as service_count,
    cast(lower(contract_length) != 'monthly' as int) as auto_renew_count,
    payment_delay as cancel_count,
    last_interaction as recent_activity_score,
    churn
from {{ loaded_parts('subscription_generic', ['training', 'testing']) }}
