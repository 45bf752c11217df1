{{ config(materialized='view', enabled=augmented()) }}

{% set extras = [
    'OnlineSecurity', 'OnlineBackup', 'DeviceProtection', 'TechSupport', 'StreamingTV', 'StreamingMovies',
] %}

with answers as (
    select * from {{ ref('telco_customer_phone_features') }}
    union all
    select * from {{ ref('telco_customer_internet_features') }}
    union all
    select * from {{ ref('telco_customer_account_features') }}
),

answered as (
    select
        `customerID`,
        map_from_entries(collect_list(struct(feature, value))) as given
    from answers
    group by `customerID`
)

select
    meta.*,
    coalesce(answered.given['PhoneService'], 'No') as `PhoneService`,
    if(answered.given['PhoneService'] is null, 'No phone service', coalesce(answered.given['MultipleLines'], 'No'))
        as `MultipleLines`,
    replace(coalesce(answered.given['InternetService'], 'No'), 'Fiber', 'Fiber optic') as `InternetService`,
    {% for extra in extras %}
        if(
            answered.given['InternetService'] is null,
            'No internet service', coalesce(answered.given['{{ extra }}'], 'No')
        ) as `{{ extra }}`,
    {% endfor %}
    answered.given['Contract'] as `Contract`,
    coalesce(answered.given['PaperlessBilling'], 'No') as `PaperlessBilling`,
    answered.given['PaymentMethod'] as `PaymentMethod`
from {{ ref('telco_customer_meta') }} as meta
left join answered
    on meta.`customerID` = answered.`customerID`
