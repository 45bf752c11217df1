{{ config(materialized='view', enabled=loaded('cell2cell_train_holdout')) }}

select
    customer_id,
    months_in_service as tenure_months,
    nullif(age_hh1, 0) as age,
    monthly_minutes + received_calls + outbound_calls as engagement_score,
    monthly_revenue as payment_score,
    monthly_minutes as usage_score,
    customer_care_calls as support_score,
    peak_calls_in_out + off_peak_calls_in_out + inbound_calls + outbound_calls as transaction_count,
    monthly_revenue as avg_payment_amount,
    monthly_revenue * months_in_service as total_payment_amount,
    active_subs + handsets as service_count,
    dropped_blocked_calls as cancel_count,
    current_equipment_days as recent_activity_score,
    churn
from {{ source('cell2cell_train_holdout', 'train') }}
