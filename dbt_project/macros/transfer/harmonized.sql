{% macro days_in_a_month() %}{{ return(365.25 / 12) }}{% endmacro %}


{# The ontology's numeric columns, with the meta that _transfer__models.yml gives them. #}
{% macro ontology_numbers() %}
    {% set numbers = {} %}
    {% for name, column in (graph.nodes['model.lookback.transfer_features'].columns.items() if execute else []) %}
        {% if 'unit' in column.config.meta %}{% do numbers.update({name: column.config.meta}) %}{% endif %}
    {% endfor %}
    {{ return(numbers) }}
{% endmacro %}


{#
  One dataset's staging model with every column of the ontology: null where the dataset lacks the concept.

  Without ids, a row's key is a digest of its features. Equal rows differ only after the #, which the split ignores.
#}
{% macro harmonized(dataset) %}
{%- set staging = ref('stg_' ~ dataset ~ '__customers') -%}
{%- if execute -%}
{%- set card = lookback.source_tables(dataset)[0].config.meta -%}
{%- set declared = card.get('measured', []) + card.get('proxies', {}) | list -%}
{%- set present = adapter.get_columns_in_relation(staging) | map(attribute='name') | map('lower') | list -%}
{%- set known = lookback.ontology_numbers() | list + ['gender'] -%}
{%- for name in declared + present if name not in ('customer_id', 'churn') and not (name in declared and name in present and name in known) -%}
    {{ exceptions.raise_compiler_error(
        "The column " ~ name ~ " of the dataset " ~ dataset ~ " must be in " ~ staging.identifier
        ~ ", under measured or proxies in its YAML, and in the ontology: " ~ known | join(', ')
    ) }}
{%- endfor -%}
{%- set digest = 'md5(to_json(array(cast(' ~ declared | reject('eq', 'gender') | sort | join(' as double), cast(') ~ ' as double))))' %}
    select
        '{{ dataset }}' as dataset_id,
        {%- if 'customer_id' in present %}
        cast(customer_id as string) as customer_id,
        {%- else %}
        {{ digest }} || '#' || row_number() over (partition by {{ digest }} order by {{ present | join(', ') }}) as customer_id,
        {%- endif %}
        {%- for name in lookback.ontology_numbers() %}
        cast({{ name if name in present else 'null' }} as double) as {{ name }},
        {%- endfor %}
        cast({{ 'gender' if 'gender' in present else 'null' }} as string) as gender,
        cast({{ 'churn' if 'churn' in present else 'null' }} as double) as churn
    from {{ staging }}
{%- endif %}
{% endmacro %}
