{{ config(materialized='view', enabled=loaded('insurance_k123vinod')) }}

select
    feature_3 + feature_7 as engagement_score,
    feature_1 as payment_score,
    feature_5 as usage_score,
    feature_6 as support_score,
    feature_14 as transaction_count,
    feature_15 as service_count,
    feature_10 as auto_renew_count,
    feature_11 as cancel_count,
    labels as churn
from {{ source('insurance_k123vinod', 'customers') }}
