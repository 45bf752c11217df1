{# dbt-spark drops a Parquet table before it rebuilds it. This builds beside it, so a failed run leaves the last table. #}
{% materialization table, adapter='spark' %}
    {% set target = this.incorporate(type='table') %}
    {% set draft = target.incorporate(path={'identifier': target.identifier ~ '__draft'}) %}
    {% set existing = load_cached_relation(this) %}

    {{ run_hooks(pre_hooks) }}
    {% if load_cached_relation(draft) %}{% do adapter.drop_relation(draft) %}{% endif %}
    {% call statement('main') %}{{ create_table_as(false, draft, compiled_code) }}{% endcall %}
    {% set meta = config.get('meta', {}) %}
    {% set on_grid = 'labels' in meta or 'grain' in meta.get('feature_view', {}) %}
    {% if on_grid and not flags.EMPTY and not run_query('select 1 from ' ~ draft ~ ' limit 1').rows %}
        {% do adapter.drop_relation(draft) %}
        {{ exceptions.raise_compiler_error(
            this.identifier ~ " would have no rows, as no period with events closes by the as-of date. "
            ~ "Load more history, pass a later --as-of, or use a finer grain."
        ) }}
    {% endif %}
    {% if existing %}{% do adapter.drop_relation(existing) %}{% endif %}
    {% do adapter.rename_relation(draft, target) %}
    {% do persist_docs(target, model) %}
    {{ run_hooks(post_hooks) }}

    {{ return({'relations': [target]}) }}
{% endmaterialization %}
