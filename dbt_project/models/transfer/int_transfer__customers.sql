{{ config(enabled=datasets_of('transfer') | length > 0) }}

{% set numbers = ontology_numbers() %}

with united as (
    {% for dataset in datasets_of('transfer') %}
        {{ harmonized(dataset) }}
        {% if not loop.last %}union all{% endif %}
    {% endfor %}
),

judged as (
    select
        *,
        array_compact(array(
            {% for name in numbers %}
                {% set least, most = numbers[name].get('least', -1e18), numbers[name].get('most', 1e18) %}
                if({{ name }} not between {{ least }} and {{ most }}, '{{ name }}', null),
            {% endfor %}
            if(churn not in (0, 1), 'churn', null)
        )) as impossible
    from united
)

select
    dataset_id,
    customer_id,
    {% for name in numbers %}
        if(array_contains(impossible, '{{ name }}'), null, {{ name }}) as {{ name }},
    {% endfor %}
    impossible,
    case
        when lower(trim(gender)) in ('f', 'female') then 'female'
        when lower(trim(gender)) in ('m', 'male') then 'male'
        else 'unknown'
    end as gender,
    if(churn in (0, 1), cast(churn as int), null) as churn
from judged
