{{ config(materialized='view', enabled=loaded('ecommerce_shriyash_large')) }}

with purchases as (
    select * from {{ source('ecommerce_shriyash_large', 'purchases') }}
),

file_end as (
    select max(purchase_date) as last_day from purchases
)

select
    purchases.customer_id,
    max(purchases.gender) as gender,
    datediff(file_end.last_day, min(purchases.purchase_date)) / {{ days_in_a_month() }} as tenure_months,
    max(purchases.customer_age) as age,
    sum(purchases.quantity) as engagement_score,
    avg(purchases.product_price) as payment_score,
    sum(purchases.total_purchase_amount) as usage_score,
    sum(purchases.returns) as support_score,
    count(*) as transaction_count,
    avg(purchases.total_purchase_amount) as avg_payment_amount,
    sum(purchases.total_purchase_amount) as total_payment_amount,
    size(collect_set(purchases.product_category)) as service_count,
    sum(purchases.returns) as cancel_count,
    datediff(file_end.last_day, max(purchases.purchase_date)) as recent_activity_score,
    if(min(purchases.churn) = max(purchases.churn), max(purchases.churn), null) as churn
from purchases
cross join file_end
group by purchases.customer_id, file_end.last_day
