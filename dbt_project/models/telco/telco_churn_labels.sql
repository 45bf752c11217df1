{{ config(enabled=augmented()) }}

with labels as (
    {{ forward_labels(
        ref('telco_billing_events'),
        entity='customerID', time='date', grain='month', horizons=[6] + lookback.telco_horizons(),
        active="kind = 'AccountTermination'", flag='cancelled', once=true,
    ) }}
)

select
    labels.*,
    meta.`originalID` as original_id
from labels
inner join {{ ref('telco_customer_meta') }} as meta
    on labels.`customerID` = meta.`customerID`
