"""Running totals on disk, and the part of building them that a dbt macro cannot do. The SQL is the macros'."""
