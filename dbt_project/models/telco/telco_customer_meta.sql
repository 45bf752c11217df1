{{ config(materialized='view', enabled=augmented()) }}

with aged as (
    select
        *,
        if(
            senior_citizen = 1, 65 - 6.3 * ln(1 - {{ telco_draw('age') }}), 18 + 47 * {{ telco_draw('age') }}
        ) as age
    from {{ ref('int_telco__replicas') }}
)

select
    customer_id as `customerID`,
    original_id as `originalID`,
    gender,
    partner as `Partner`,
    dependents as `Dependents`,
    {{ telco_money('monthly_charges') }} as `MonthlyCharges`,
    date_sub(add_months({{ telco_as_of() }}, -12 * cast(age as int)), cast(age % 1 * 365 as int)) as `dateOfBirth`
from aged
