{#
  A model that is one call of a feature macro becomes stored running totals, and a view that works out its rows.

  dbt-spark drops any other Parquet table before it rebuilds it. This builds beside it, so a failed run leaves the last
  table. Other SQL tables are dbt-spark's to build: a swap would lose a Delta table's history, and cannot move a fixed
  location.

  `adapter.lookback` is the package's plug-in for dbt. A dbt that lacks it stores every row.
#}
{% materialization table, adapter='spark', supported_languages=['sql', 'python'] %}
    {% set file_format = config.get('file_format') or 'parquet' %}
    {% if model.language == 'sql' and (file_format | lower != 'parquet' or config.get('location_root')) %}
        {% set built = dbt.materialization_table_spark() %}
        {% if adapter.lookback is defined %}{% do adapter.lookback.drop_totals(this) %}{% endif %}
        {{ return(built) }}
    {% endif %}

    {% set target = this.incorporate(type='table') %}
    {{ run_hooks(pre_hooks) }}
    {% set existing = load_cached_relation(this) %}
    {% set totals = adapter.lookback.totals_build(model, this, lookback.running_totals, lookback.calendar, create_view_as)
        if adapter.lookback is defined and not flags.EMPTY %}

    {% if model.language == 'python' %}
        {# As dbt-spark does. dbt submits Python only from the materialization that it called itself. #}
        {% if existing and not (existing.is_delta and file_format == 'delta' or existing.is_iceberg and file_format == 'iceberg') %}
            {% do adapter.drop_relation(existing) %}
        {% endif %}
        {% call statement('main', language='python') -%}
            {{ create_table_as(false, target, compiled_code, 'python') }}
        {%- endcall %}
    {% elif totals %}
        {% set message = totals.run(existing, full_refresh=should_full_refresh()) %}
        {% if not message %}{{ lookback.refuse_empty(target) }}{% endif %}
        {% do store_raw_result('main', message=message, code='OK', rows_affected=0) %}
        {% set target = this.incorporate(type='view') %}
    {% else %}
        {% do lookback.replace_table(target, existing, compiled_code) %}
    {% endif %}
    {% do apply_grants(target, config.get('grants'), should_revoke(existing, full_refresh_mode=true)) %}
    {% if not totals %}{% do persist_docs(target, model) %}{% endif %}
    {% if not totals %}{% do persist_constraints(target, model) %}{% endif %}
    {{ run_hooks(post_hooks) }}

    {{ return({'relations': [target]}) }}
{% endmaterialization %}


{% macro replace_table(target, existing, sql) %}
    {% set draft = target.incorporate(path={'identifier': target.identifier ~ '__draft_' ~ invocation_id[:8]}) %}
    {% set previous = target.incorporate(path={'identifier': target.identifier ~ '__previous'}) %}
    {% call statement('main') %}{{ create_table_as(false, draft, sql) }}{% endcall %}

    {% set meta = config.get('meta', {}) %}
    {% set on_grid = meta.get('labels') or 'grain' in meta.get('feature_view', {}) %}
    {% if on_grid and not flags.EMPTY and not run_query('select 1 from ' ~ draft ~ ' limit 1').rows %}
        {% do adapter.drop_relation(draft) %}
        {{ lookback.refuse_empty(target) }}
    {% endif %}
    {% if adapter.lookback is defined and 'feature_view' in meta %}{% do adapter.lookback.keep_files(draft, target) %}{% endif %}

    {# One statement, which the engine finishes even if dbt is killed. #}
    {% call statement('swap') %}
        begin
        {%- if existing and existing.is_view %}
            drop view {{ target }};
        {%- elif existing %}
            drop table if exists {{ previous }};
            alter table {{ target }} rename to {{ previous }};
        {%- endif %}
            alter table {{ draft }} rename to {{ target }};
            drop table if exists {{ previous }};
        end
    {% endcall %}
    {% if existing %}{% do adapter.cache_dropped(existing) %}{% endif %}
    {% if adapter.lookback is defined %}{% do adapter.lookback.drop_totals(target) %}{% endif %}
{% endmacro %}


{% macro refuse_empty(target) %}
    {{ exceptions.raise_compiler_error(
        target.identifier ~ " would have no rows, as no period with events closes by the as-of date. "
        ~ "Load more history, pass a later --as-of, or use a finer grain."
    ) }}
{% endmacro %}
