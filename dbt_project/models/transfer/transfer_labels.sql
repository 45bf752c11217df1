{{ config(enabled=datasets_of('transfer') | length > 0) }}

{% set cap = var('transfer_cap') | int %}

with labelled as (
    select
        dataset_id,
        customer_id,
        churn,
        count(*) over (partition by dataset_id) as customers,
        sum(churn) over (partition by dataset_id) as churners,
        row_number() over (
            partition by dataset_id, churn order by xxhash64('cap', customer_id), customer_id
        ) as place,
        pmod(xxhash64('split', regexp_replace(customer_id, '#[0-9]+$', '')), 10) as tenth
    from {{ ref('int_transfer__customers') }}
    where churn is not null
),

-- Each class keeps its share of the cap, and at least one place if it has any customers.
quotas as (
    select
        *,
        least(
            greatest(round({{ cap }} * churners / customers), sign(churners)),
            {{ cap }} - sign(customers - churners)
        ) as churner_places
    from labelled
)

select
    dataset_id,
    customer_id,
    churn,
    case when tenth < 6 then 'train' when tenth < 8 then 'validation' else 'test' end as split
from quotas
where customers <= {{ cap }} or place <= if(churn = 1, churner_places, {{ cap }} - churner_places)
