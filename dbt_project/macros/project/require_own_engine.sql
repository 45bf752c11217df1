{# A workspace that was copied while its engine ran still has the original's profile, and would rebuild its tables. #}
{% macro require_own_engine() %}
    {% set here = invocation_args_dict.get('project_dir', '') | string %}
    {# dbt's own choice of folder is a real path. One that a user names may be relative or a link, and says nothing. #}
    {% set named = '--project-dir' in invocation_args_dict.get('invocation_command', '') or env_var('DBT_PROJECT_DIR', '') %}
    {% if execute and engine_project is defined and not named and local_md5(here) != engine_project() %}
        {{ exceptions.raise_compiler_error(
            "profiles.yml points at the engine of another workspace. Run `lookback engine start` in this one."
        ) }}
    {% endif %}
{% endmacro %}
