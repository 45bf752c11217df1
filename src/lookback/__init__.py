"""A feature store for customer behaviour, on dbt, Spark and Feast."""
