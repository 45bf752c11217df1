{{ config(enabled=augmented()) }}

with labels as (
    {{ forward_labels(
        ref('telco_billing_events'),
        entity='customerID', time='date', grain='month', horizons=[6] + telco_horizons() | list,
        active="kind = 'AccountTermination'", flag='cancelled', once=true,
    ) }}
)

select
    labels.*,
    meta.`originalID` as original_id
from labels
inner join {{ ref('telco_customer_meta') }} as meta
    on labels.`customerID` = meta.`customerID`
