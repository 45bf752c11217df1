"""The tables that dbt builds on the engine: running it, the running totals, and how far each source is complete."""
