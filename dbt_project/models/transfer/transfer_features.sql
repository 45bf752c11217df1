{{ config(enabled=datasets_of('transfer') | length > 0) }}

select
    * except (churn, impossible),
    timestamp '1970-01-01' as event_timestamp
from {{ ref('int_transfer__customers') }}
