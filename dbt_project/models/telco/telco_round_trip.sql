{{ config(materialized='view', enabled=augmented()) }}

with billed as (
    select
        `customerID`,
        cast(count_if(kind = 'Charge') as int) as tenure,
        sum(cast(value as decimal(12, 2))) filter (where kind = 'Charge') as total,
        bool_or(kind = 'AccountTermination') as terminated
    from {{ ref('telco_billing_events') }}
    group by `customerID`
)

select
    profiles.`customerID`,
    profiles.gender,
    cast(profiles.`dateOfBirth` <= add_months({{ telco_as_of() }}, -12 * 65) as int) as `SeniorCitizen`,
    profiles.`Partner`,
    profiles.`Dependents`,
    billed.tenure,
    profiles.* except (
        `customerID`, `originalID`, gender, `Partner`, `Dependents`, `MonthlyCharges`, `dateOfBirth`
    ),
    profiles.`MonthlyCharges`,
    {{ telco_money('billed.total') }} as `TotalCharges`,
    if(billed.terminated, 'Yes', 'No') as `Churn`
from {{ ref('int_telco__profiles') }} as profiles
inner join billed
    on profiles.`customerID` = billed.`customerID`
