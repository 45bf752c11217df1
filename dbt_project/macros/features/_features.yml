version: 2

macros:
  - name: rolling_features
    description: >
      Turns events into one row for each entity and closed period since its first event, stamped as the period closes,
      and marks the model as a feature view. docs/features.md lists the columns.
    arguments:
      - &events {name: events, type: relation, description: One row for each event.}
      - &entity {name: entity, type: column, description: Who. Rows where it is null are left out.}
      - &time {name: time, type: column, description: "When, as a date or a timestamp. Days end at midnight UTC."}
      - &grain {name: grain, type: string, description: "`day`, `week` (Sunday to Saturday) or `month`."}
      - {name: windows, type: "list[int]", description: "Lengths in periods, besides the single period."}
      - &measures
        name: measures
        type: dict[str, str]
        description: A name and one `sum(...)`, `count(...)` or `count_if(...)` for each.
      - name: splits
        type: dict[str, any]
        description: >
          For each prefix, the `measure`, the column to split it `by`, the `values` that get a column (a list, or a
          mapping of names to values) and, optionally, the windows that get `shares`.
      - {name: ratios, type: "dict[str, list[str]]", description: A name and two measures for each.}
      - name: trends
        type: optional[list[str]]
        description: The measures to divide across neighbouring windows. By default the first.
      - &active {name: active, type: string, description: SQL that is true of a purchase. By default every event is one.}
      - &flag {name: flag, type: string, description: The name of the column that says whether there was one.}
      - &history
        name: history
        type: optional[string]
        description: "`all`, or `month_ends` for the last period of each month and the latest. By default the var `history`, or `all`."

  - name: forward_labels
    description: What each entity did in the periods after each stamp. A label is null until its whole horizon has closed.
    arguments:
      - *events
      - *entity
      - *time
      - *grain
      - {name: horizons, type: "list[int]", description: Lengths in periods. The var `horizons` adds more.}
      - *measures
      - *active
      - *flag
      - *history
