version: 2

macros:
  - name: task
    description: |
      Gives the labels of a question about each entity's coming events, and marks the dbt model as a task. `lookback ask`
      writes this call for you. docs/reference/tasks.md says what can be asked.

      ```sql
      {% raw %}-- models/uses_coupon.sql
      {{ task(
          ref('stg_grocery__events'), entity='household_id', time='event_time', source='grocery',
          predict='count_if(coupon_disc > 0) > 0', within='8w', where='orders_13w >= 2',
      ) }}{% endraw %}
      ```
    arguments:
      - {name: events, type: relation, description: One row for each event.}
      - &entity {name: entity, type: column, description: Who is asked about.}
      - {name: time, type: column, description: When each event happened.}
      - &source {name: source, type: string, description: The source whose features the model learns from.}
      - name: predict
        type: string
        description: "An aggregate of the events in the horizon, or `purchase`, `lapse`, `sales` or `cancellation`."
      - {name: within, type: string, description: "The horizon, such as `30d`, `8w` or `3m`."}
      - &where {name: where, type: "optional[string]", description: A condition on the features that says who is asked about.}
      - &also {name: also, type: "list[str]", description: Further sources or feature models with the same key.}
      - &without {name: without, type: "list[str]", description: Features to leave out.}
      - &confirmed {name: confirmed, type: "list[str]", description: Static columns that are known before the outcome.}
      - &called {name: called, type: "optional[string]", description: "What one entity is called in reports, such as `product`."}
      - {name: active, type: string, description: SQL that is true of a purchase.}
      - {name: sales, type: string, description: The aggregate that `sales` stands for.}
      - {name: timezone, type: "optional[string]", description: Where the business day ends. By default UTC.}
      - &related {name: related, type: "dict[str, str]", description: "Sources of other entities, each with the feature that holds its key."}
      - {name: cancellations, type: "optional[string]", description: The count that `cancellation` is about.}

  - name: static_task
    description: |
      Gives the labels of a question about a table with one row for each entity, and marks the dbt model as a task. The example
      first adds such a table.

      ```sh
      lookback add demographics.parquet --name homes --entity household_id --static
      ```

      ```sql
      {% raw %}-- models/owns_home.sql
      {{ static_task(
          ref('stg_homes__rows'), entity='household_id', source='homes', predict="home_ownership = 'Homeowner'",
      ) }}{% endraw %}
      ```
    arguments:
      - {name: rows, type: relation, description: One row for each entity.}
      - *entity
      - *source
      - {name: predict, type: string, description: An expression on the row. The columns that it names are no features.}
      - *where
      - *also
      - *without
      - *confirmed
      - *called
      - *related
