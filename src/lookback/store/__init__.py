"""Feast's plug-ins, and its definitions as derived from dbt."""

import warnings

# Feast repeats this whenever it reads a SparkSource from the registry. Here one only names a table.
warnings.filterwarnings("ignore", "The spark data source API is an experimental feature", RuntimeWarning)
