name: lookback
version: "0.1.0"
profile: lookback
require-dbt-version: ">=1.11.0"

flags:
  send_anonymous_usage_stats: false

models:
  lookback:
    +materialized: table
    +file_format: parquet
