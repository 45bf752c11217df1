{#
  dbt-spark drops a Parquet table before it rebuilds it. This builds beside it, so a failed run leaves the last table.
  Where refresh_plan() allows, it rewrites only the months that have changed.

  Other SQL tables are dbt-spark's to build: a swap would lose a Delta table's history, and cannot move a fixed location.
#}
{% materialization table, adapter='spark', supported_languages=['sql', 'python'] %}
    {% set file_format = config.get('file_format') or 'parquet' %}
    {% if model.language == 'sql' and (file_format | lower != 'parquet' or config.get('location_root')) %}
        {{ return(dbt.materialization_table_spark()) }}
    {% endif %}

    {% set target = this.incorporate(type='table') %}
    {{ run_hooks(pre_hooks) }}
    {% set existing = load_cached_relation(this) %}
    {% set plan = lookback.refresh_plan(compiled_code, existing) %}

    {% if model.language == 'python' %}
        {# As dbt-spark does. dbt submits Python only from the materialization that it called itself. #}
        {% if existing and not (existing.is_delta and file_format == 'delta' or existing.is_iceberg and file_format == 'iceberg') %}
            {% do adapter.drop_relation(existing) %}
        {% endif %}
        {% call statement('main', language='python') -%}
            {{ create_table_as(false, target, compiled_code, 'python') }}
        {%- endcall %}
    {% elif plan.from is none %}
        {% do lookback.replace_table(target, existing, plan) %}
    {% elif plan.from %}
        {% do lookback.rewrite_months(target, plan) %}
    {% else %}
        {% do store_raw_result('main', message='UNCHANGED', code='OK', rows_affected=0) %}
    {% endif %}
    {% do apply_grants(target, config.get('grants'), should_revoke(existing, full_refresh_mode=plan.from is none)) %}
    {% do persist_docs(target, model) %}
    {% do persist_constraints(target, model) %}
    {{ run_hooks(post_hooks) }}

    {{ return({'relations': [target]}) }}
{% endmaterialization %}


{% macro replace_table(target, existing, plan) %}
    {% set draft = target.incorporate(path={'identifier': target.identifier ~ '__draft_' ~ invocation_id[:8]}) %}
    {% set previous = target.incorporate(path={'identifier': target.identifier ~ '__previous'}) %}
    {% call statement('main') %}{{ create_table_as(false, draft, plan.sql) }}{% endcall %}

    {% set meta = config.get('meta', {}) %}
    {% set on_grid = meta.get('labels') or 'grain' in meta.get('feature_view', {}) %}
    {% if on_grid and not flags.EMPTY and not run_query('select 1 from ' ~ draft ~ ' limit 1').rows %}
        {% do adapter.drop_relation(draft) %}
        {{ exceptions.raise_compiler_error(
            target.identifier ~ " would have no rows, as no period with events closes by the as-of date. "
            ~ "Load more history, pass a later --as-of, or use a finer grain."
        ) }}
    {% endif %}
    {% if plan.state %}{% do lookback.store_state(draft, plan.state) %}{% endif %}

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
{% endmacro %}


{# Spark writes the months aside and then moves each into place. Until it has, the table's state marks them as owed. #}
{% macro rewrite_months(target, plan) %}
    {% set recent = 'stamp_month >= ' ~ lookback.text_literal(plan.from) %}
    {% set files = 'select stamp_month, min(_metadata.file_name) from ' ~ target ~ ' where ' ~ recent ~ ' group by 1' %}
    {% set before = run_query(files).rows | map('list') | list %}
    {% do lookback.store_state(target, dict(plan.stored, owed=plan.from)) %}
    {% do run_query('set spark.sql.sources.partitionOverwriteMode = dynamic') %}
    {% call statement('main') %}
        insert overwrite {{ target }} select * from ({{ plan.sql }}) where {{ recent }}
    {% endcall %}

    {# A month that now has no rows was not replaced. #}
    {% for row in run_query(files).rows if row | list in before %}
        {% do run_query('insert overwrite %s partition (stamp_month = %s) select * except (stamp_month) from (%s) where false' % (
            target, lookback.text_literal(row[0]), plan.sql
        )) %}
    {% endfor %}
    {% do lookback.store_state(target, dict(plan.state, rewritten=plan.from)) %}
{% endmacro %}
