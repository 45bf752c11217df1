"""dbt imports each module whose name starts with dbt_, and starts the plug-ins that it lists."""

from importlib.util import find_spec

from dbt.plugins.manager import dbtPlugin


class Lookback(dbtPlugin):
    """Gives macros `adapter.lookback`.

    An adapter of our own could offer it too, but users' models and packages rely on `target.type` being `spark`.
    """

    def initialize(self) -> None:
        from dbt.adapters.spark import SparkAdapter

        from lookback.warehouse.totals.extension import Extension

        SparkAdapter.lookback = property(Extension)  # type: ignore[attr-defined]
        SparkAdapter._available_ |= {"lookback"}


# The path may put another version of the package first, as when two are compared.
plugins = [Lookback] if find_spec("lookback.warehouse") else []
