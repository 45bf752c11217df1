{{ config(enabled=datasets_of('transfer') | length > 0) }}

select
    dataset_id,
    {% for name in ontology_numbers() %}
        count_if(array_contains(impossible, '{{ name }}')) as impossible_{{ name }},
    {% endfor %}
    count(*) as customers,
    count(churn) as labelled,
    count_if(churn = 1) as churners
from {{ ref('int_transfer__customers') }}
group by dataset_id
