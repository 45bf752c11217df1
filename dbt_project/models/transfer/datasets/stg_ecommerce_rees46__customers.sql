{{ config(materialized='view', enabled=loaded('ecommerce_rees46')) }}

with steps as (
    select
        *,
        rank() over (partition by user_id order by time_step desc) as place
    from {{ source('ecommerce_rees46', 'customers') }}
)

select
    user_id as customer_id,
    session_recency_max / {{ days_in_a_month() }} as tenure_months,
    click_count_sum as engagement_score,
    purchase_revenue_sum as payment_score,
    session_number_max as usage_score,
    purchase_count_sum as transaction_count,
    purchase_revenue_mean as avg_payment_amount,
    purchase_revenue_sum as total_payment_amount,
    session_recency_min as recent_activity_score,
    target_event as churn
from steps
where place = 1
