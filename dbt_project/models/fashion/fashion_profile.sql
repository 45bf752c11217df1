{{ config(materialized='view', enabled=loaded('fashion')) }}

-- depends_on: {{ ref('stg_fashion__sales') }}
{{ profile_columns(['fashion'], distinct=true) }}
