site_name: Lookback
use_directory_urls: false  # so that site/index.html can be read without a server

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site

extra_css: [tables.css]

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Architecture: architecture.md
  - How to:
      - A plain table: how-to/plain-table.md
      - Several tables: how-to/several-tables.md
      - Your own labels: how-to/own-labels.md
      - Your own model: how-to/own-model.md
      - Nightly runs: how-to/nightly.md
      - A cluster: how-to/cluster.md
  - Reference:
      - reference/commands.md
      - Python API: reference/python.md
      - dbt macros: reference/macros.md
      - reference/loading.md
      - reference/sources.md
      - reference/features.md
      - reference/store.md
      - reference/tasks.md
      - reference/training.md
      - reference/metrics.md
      - reference/models.md
      - reference/scores.md
      - reference/audit.md
      - reference/erasure.md
      - reference/workspace.md
      - reference/storage.md
      - reference/accuracy.md
      - reference/performance.md
  - Studies:
      - Propensity: studies/propensity.md
      - Churn: studies/churn.md
      - Transfer: studies/transfer.md
      - Fads: studies/fad.md
