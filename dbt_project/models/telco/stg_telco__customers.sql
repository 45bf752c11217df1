{{ config(materialized='view', enabled=augmented()) }}

select
    * except (partner, dependents, phone_service, paperless_billing, churn, tenure),
    cast(tenure as int) as tenure,
    {% for flag in ['partner', 'dependents', 'phone_service', 'paperless_billing'] %}
        elt({{ flag }} + 1, 'No', 'Yes') as {{ flag }},
    {% endfor %}
    elt(churn + 1, 'No', 'Yes') as churn
from {{ source('telco_ibm', 'customers') }}
