{# dbt-spark drops a Parquet table before it rebuilds it. This builds beside it, so a failed run leaves the last table. #}
{% materialization table, adapter='spark' %}
    {% set target = this.incorporate(type='table') %}
    {% set draft = target.incorporate(path={'identifier': target.identifier ~ '__draft'}) %}
    {% set existing = load_cached_relation(this) %}

    {{ run_hooks(pre_hooks) }}
    {% if load_cached_relation(draft) %}{% do adapter.drop_relation(draft) %}{% endif %}
    {% call statement('main') %}{{ create_table_as(false, draft, compiled_code) }}{% endcall %}
    {% if existing %}{% do adapter.drop_relation(existing) %}{% endif %}
    {% do adapter.rename_relation(draft, target) %}
    {% do persist_docs(target, model) %}
    {{ run_hooks(post_hooks) }}

    {{ return({'relations': [target]}) }}
{% endmaterialization %}
