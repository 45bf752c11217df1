version: 2

macros:
  - name: rolling_features
    description: |
      Turns events into features, and marks the dbt model as a feature view. The model has a row for each entity and closed
      period, or day, since the entity's first event. docs/reference/features.md says what each column means.

      ```sql
      {% raw %}-- models/habits.sql
      {{ rolling_features(
          ref('stg_grocery__events'), entity='household_id', time='event_time', grain='week', windows=[4, 13],
          measures={'spent': 'sum(amount)', 'trips': 'count(distinct order_id)'},
          ratios={'basket_size': ['spent', 'trips']},
          since={'coupon': 'coupon_disc > 0'},
          derived={'is_slowing': 'spent_4w < spent_13w * 4 / 13'},
      ) }}{% endraw %}
      ```
    arguments:
      - &events {name: events, type: relation, description: One row for each event.}
      - &entity {name: entity, type: column, description: "Who: a column, or a list of them. Keys become text, and rows with a null key are left out."}
      - &time {name: time, type: column, description: "When, as a date or a timestamp. Days end at midnight in `timezone`."}
      - &grain {name: grain, type: string, description: "`day`, `week` (Sunday to Saturday) or `month`."}
      - {name: windows, type: "list[int]", description: "The windows' lengths in periods. The single period is always there too."}
      - &measures
        name: measures
        type: dict[str, str]
        description: A name and one `sum(...)`, `count(...)`, `count_if(...)` or `count_once(...)` for each total.
      - name: splits
        type: dict[str, any]
        description: >
          For each prefix, the `measure`, the column to split it `by`, the `values` that get a column (a list, or a
          mapping of names to values) and the windows that get `shares`, by default the second longest.
      - {name: ratios, type: "dict[str, list[str]]", description: "A name and two measures for each, to divide in every window."}
      - name: trends
        type: optional[list[str]]
        description: The measures to divide across neighbouring windows. By default the first.
      - {name: lifetime, type: "list[str]", description: Measures or splits to total since the first event.}
      - {name: rates, type: "list[str]", description: "Like `daily_rates`, but over the days since the first purchase."}
      - {name: lags, type: "dict[str, list[int]]", description: "For each measure, how many periods back."}
      - {name: slopes, type: "list[str]", description: Measures whose change per period is fitted in each window.}
      - {name: decays, type: "dict[str, list[int]]", description: "For each measure, half-lives in periods."}
      - {name: since, type: "dict[str, str]", description: "A name and a condition, for the days since it last held."}
      - {name: latest, type: "dict[str, str]", description: "A name and SQL, for its last value that was not null."}
      - name: statistics
        type: dict[str, str]
        description: >
          A name and one call of min, max, mean, variance, stddev, first, last, distinct, approx_distinct, percentile or
          mode, over the events of each window.
      - name: attributes
        type: list[any]
        description: "Dimension tables, each with `from`, `columns` and, optionally, `entity` and `valid_from`."
      - &active {name: active, type: string, description: SQL that is true of a purchase. By default every event is one.}
      - &flag {name: flag, type: string, description: The name of the column that says whether there was one.}
      - &history
        name: history
        type: optional[string]
        description: "`all`, or `month_ends` for the last period of each month and the latest. By default the var `history`, or `all`."
      - &timezone {name: timezone, type: "optional[string]", description: Where the business day ends. By default UTC.}
      - {name: daily_rates, type: "list[str]", description: Measures or splits to divide by the days since the first event.}
      - &step {name: step, type: "optional[string]", description: "`day` for a row every day. By default one for each period."}
      - {name: derived, type: "dict[str, str]", description: A name and SQL on the row's other columns for each.}
      - name: decayed_rates
        type: dict[str, list[int]]
        description: For each measure or `active_days`, the half-lives in periods of its weighted amount a day.
      - {name: year_ago, type: "dict[str, int]", description: "For each measure, how many periods from the stamp to total a year before."}
      - {name: last_purchase, type: "dict[str, str]", description: "A name and a measure, for its amount in the last day's purchases."}
      - {name: gap_spread, type: bool, description: Whether to add `gap_stddev_days`.}

  - name: forward_labels
    description: |
      Gives what each entity did in the periods after each stamp. A label is null until its whole horizon has closed. The
      example has the columns `purchase_flag_next_4w` and `spent_next_4w`.

      ```sql
      {% raw %}-- models/next_four_weeks.sql
      {{ forward_labels(
          ref('stg_grocery__events'), entity='household_id', time='event_time', grain='week', horizons=[4],
          active='amount > 0', measures={'spent': 'sum(amount)'},
      ) }}{% endraw %}
      ```
    arguments:
      - *events
      - *entity
      - *time
      - *grain
      - {name: horizons, type: "list[int]", description: Lengths in periods. The var `horizons` adds more.}
      - *measures
      - *active
      - *flag
      - {name: once, type: bool, description: Whether an entity's rows end at its first such event.}
      - *history
      - *timezone
      - *step

  - name: as_of_date
    description: |
      Gives, as SQL, the date before which the events are complete. Use it in place of the clock, so that a build does not
      depend on the day on which it runs.

      ```sql
      {% raw %}-- models/days_idle.sql
      select
          household_id,
          datediff({{ as_of_date(ref('stg_grocery__events'), 'event_time') }}, max(event_time)) as days_idle
      from {{ ref('stg_grocery__events') }}
      group by household_id{% endraw %}
      ```
    arguments:
      - *events
      - *time
      - *timezone
