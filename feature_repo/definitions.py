"""Feast's entities, views and services, derived from the dbt project. Declare features there, not here."""

from pathlib import Path

from lookback.store.definitions import from_dbt

globals().update(from_dbt(Path(__file__).parents[1] / "dbt_project"))
