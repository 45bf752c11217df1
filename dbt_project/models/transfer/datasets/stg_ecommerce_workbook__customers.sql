{{ config(materialized='view', enabled=loaded('ecommerce_workbook')) }}

select
    gender,
    tenure as tenure_months,
    hour_spend_on_app as engagement_score,
    cashback_amount as payment_score,
    order_count as usage_score,
    complain as support_score,
    order_count as transaction_count,
    cashback_amount as avg_payment_amount,
    number_of_device_registered as service_count,
    day_since_last_order as recent_activity_score,
    churn
from {{ source('ecommerce_workbook', 'customers') }}
