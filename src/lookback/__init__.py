"""A feature store for customer behaviour, on dbt, Spark and Feast."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lookback.tasks.task import Task

__all__ = ["Task"]


def __getattr__(name: str) -> Any:
    """Feast and pandas take seconds to import, which `lookback --help` must not wait for."""
    if name == "Task":
        from importlib import import_module

        return import_module("lookback.tasks.task").Task
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
