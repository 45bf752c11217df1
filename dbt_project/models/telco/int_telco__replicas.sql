{{ config(materialized='view', enabled=augmented()) }}

{% set factor = telco_option('factor') | int %}

select /*+ broadcast(customers) */
    customers.* except (customer_id),
    customers.customer_id as original_id,
    customers.customer_id || if({{ factor }} > 1, '-' || replicas.id, '') as customer_id
from range(1, {{ factor }} + 1) as replicas
cross join {{ ref('stg_telco__customers') }} as customers
