{{ config(materialized='view', enabled=augmented(), event_time='date') }}

with accounts as (
    select
        customer_id,
        tenure,
        churn,
        cast(round(total_charges * 100) as bigint) as cents,
        if(churn = 'Yes', cast({{ telco_draw('left') }} * 86 as int), 0) as months_gone
    from {{ ref('int_telco__replicas') }}
),

-- Step 0 opens the account, steps 1 to tenure each charge a month in advance, and one more step closes it.
events as (
    select
        customer_id,
        case when step = 0 then 'AccountCreation' when step <= tenure then 'Charge' else 'AccountTermination' end
            as kind,
        case
            when step = 0 or step > tenure then 0
            when step < tenure then cents div tenure
            else cents div tenure + cents % tenure
        end as cents,
        add_months({{ telco_as_of() }}, greatest(step - 1, 0) - tenure - months_gone) as day
    from accounts
        lateral view explode(sequence(0, tenure + if(churn = 'Yes', 1, 0))) as step
)

select
    customer_id as `customerID`,
    kind,
    {{ telco_money('cast(cents as decimal(12, 0)) * 0.01') }} as value,
    day as date,
    left(cast(day as string), 7) as month
from events
