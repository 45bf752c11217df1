name: lookback
version: "0.1.0"
profile: lookback
require-dbt-version: ">=1.11.0"

flags:
  send_anonymous_usage_stats: false
  skip_nodes_if_on_run_start_fails: true

on-run-start: "{{ lookback.require_own_engine() }}"

models:
  lookback:
    +materialized: table
    +file_format: parquet

vars:
  transfer_cap: 60000  # the most customers of one dataset that the transfer study uses
