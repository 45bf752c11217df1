version: 2

macros:
  - name: loaded
    description: |
      Says whether all the raw tables that you name as its arguments have data. A model that is enabled by it is built only once
      they have, so a fresh clone of the workspace still builds.

      ```sql
      {% raw %}-- models/stores.sql
      {{ config(enabled=loaded('grocery')) }}

      select distinct store_id from {{ ref('stg_grocery__events') }}{% endraw %}
      ```
