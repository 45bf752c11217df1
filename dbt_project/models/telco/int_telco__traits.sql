{{ config(materialized='view', enabled=augmented()) }}

select
    `customerID`,
    cast(`MonthlyCharges` as double) as monthly_charges,
    case `Contract` when 'Two year' then 24 when 'One year' then 12 else 1 end as contract_months,
    `InternetService` = 'Fiber optic' as fiber,
    `InternetService` != 'No' as internet,
    `OnlineSecurity` = 'Yes' as online_security,
    `TechSupport` = 'Yes' as tech_support,
    `PaperlessBilling` = 'Yes' as paperless,
    `PaymentMethod` like '%automatic%' as pays_automatically,
    `Partner` = 'Yes' as partner,
    `Dependents` = 'Yes' as dependents
from {{ ref('int_telco__profiles') }}
