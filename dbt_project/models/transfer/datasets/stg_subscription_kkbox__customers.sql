{{ config(materialized='view', enabled=loaded('subscription_kkbox')) }}

{% set cutoff = "date '2017-02-28'" %}

with payments as (
    select
        msno,
        count(*) as transactions,
        sum(payment_plan_days) as plan_days,
        sum(actual_amount_paid) as paid,
        sum(is_cancel) as cancellations,
        max(struct(transaction_date, is_auto_renew, plan_list_price)) as latest
    from {{ loaded_parts('subscription_kkbox', ['history', 'transactions']) }}
    where to_date(transaction_date) <= {{ cutoff }}
    group by msno
)

select
    labels.msno as customer_id,
    members.gender,
    datediff({{ cutoff }}, members.registration_init_time) / {{ days_in_a_month() }} as tenure_months,
    nullif(members.bd, 0) as age,
    payments.latest.plan_list_price as payment_score,
    payments.plan_days as usage_score,
    coalesce(payments.transactions, 0) as transaction_count,
    payments.paid / payments.transactions as avg_payment_amount,
    payments.paid as total_payment_amount,
    payments.latest.is_auto_renew as auto_renew_count,
    payments.cancellations as cancel_count,
    datediff({{ cutoff }}, payments.latest.transaction_date) as recent_activity_score,
    labels.is_churn as churn
from {{ source('subscription_kkbox', 'labels') }} as labels
left join {{ source('subscription_kkbox', 'members') }} as members
    on labels.msno = members.msno
left join payments
    on labels.msno = payments.msno
