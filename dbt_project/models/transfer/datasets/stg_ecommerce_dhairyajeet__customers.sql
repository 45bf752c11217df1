{{ config(materialized='view', enabled=loaded('ecommerce_dhairyajeet')) }}

select
    gender,
    membership_years * 12 as tenure_months,
    age,
    login_frequency + email_open_rate + social_media_engagement_score as engagement_score,
    average_order_value as payment_score,
    session_duration_avg + mobile_app_usage as usage_score,
    customer_service_calls as support_score,
    total_purchases as transaction_count,
    average_order_value as avg_payment_amount,
    lifetime_value as total_payment_amount,
    payment_method_diversity as service_count,
    returns_rate + cart_abandonment_rate as cancel_count,
    days_since_last_purchase as recent_activity_score,
    churned as churn
from {{ source('ecommerce_dhairyajeet', 'customers') }}
