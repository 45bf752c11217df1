{{ config(enabled=datasets_of('transfer') | length > 0) }}

{% for dataset in datasets_of('transfer') %}
-- depends_on: {{ ref('stg_' ~ dataset ~ '__customers') }}
{% endfor %}

{{ profile_columns(datasets_of('transfer')) }}
