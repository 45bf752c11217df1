{{ config(materialized='view', enabled=loaded('bank_creditcard')) }}

select
    clientnum as customer_id,
    gender,
    months_on_book as tenure_months,
    customer_age as age,
    total_trans_ct as engagement_score,
    credit_limit as payment_score,
    total_trans_amt as usage_score,
    contacts_count_12_mon as support_score,
    total_trans_ct as transaction_count,
    try_divide(total_trans_amt, total_trans_ct) as avg_payment_amount,
    total_trans_amt as total_payment_amount,
    total_relationship_count as service_count,
    contacts_count_12_mon as cancel_count,
    months_inactive_12_mon * {{ days_in_a_month() }} as recent_activity_score,
    attrition_flag as churn
from {{ source('bank_creditcard', 'customers') }}
