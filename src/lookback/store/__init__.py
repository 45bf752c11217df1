"""Feast's plug-ins, and its definitions as derived from dbt."""

import warnings

import feast  # noqa: F401

# Feast repeats this whenever it reads a SparkSource from the registry. Here one only names a table.
# Importing Feast resets the filter, so that comes first.
warnings.filterwarnings("ignore", "The spark data source API is an experimental feature", RuntimeWarning)
