{{ config(materialized='view', enabled=loaded('insurance_auto')) }}

select
    individual_id as customer_id,
    days_tenure / {{ days_in_a_month() }} as tenure_months,
    age_in_years as age,
    home_owner + college_degree + good_credit as engagement_score,
    curr_ann_amt as payment_score,
    income as usage_score,
    length_of_residence as transaction_count,
    curr_ann_amt as avg_payment_amount,
    curr_ann_amt * days_tenure / 365.25 as total_payment_amount,
    has_children + home_owner + college_degree + good_credit as service_count,
    churn
from {{ source('insurance_auto', 'customers') }}
