{{ config(materialized='view', enabled=loaded('energy_powerco')) }}

select
    id as customer_id,
    num_years_antig * 12 as tenure_months,
    cons_last_month as engagement_score,
    imp_cons as payment_score,
    cons_12m as usage_score,
    nb_prod_act as service_count,
    churn
from {{ source('energy_powerco', 'clients') }}
