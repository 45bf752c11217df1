{{ config(materialized='view', enabled=loaded('bank_original')) }}

select
    customer_id,
    gender,
    tenure * 12 as tenure_months,
    age,
    active_member as engagement_score,
    balance as payment_score,
    estimated_salary as usage_score,
    products_number as transaction_count,
    balance as avg_payment_amount,
    balance as total_payment_amount,
    products_number as service_count,
    credit_card as auto_renew_count,
    churn
from {{ source('bank_original', 'customers') }}
