version: 2

macros:
  - name: product_weeks
    description: |
      Gives a row for each product and closed week since its first sale, with stockouts marked and repaired. It is the first
      step of the fad study, and `lookback add --product` writes it for you. The example takes the sales of one store.

      ```sql
      {% raw %}-- models/store_sales.sql
      select * from {{ ref('stg_grocery__events') }} where store_id = '367' and amount > 0{% endraw %}
      ```

      ```sql
      {% raw %}-- models/store_weeks.sql
      {{ product_weeks(ref('store_sales'), product='product_id', time='event_time', buyer='household_id') }}{% endraw %}
      ```
    arguments:
      - &sales {name: sales, type: relation, description: One row for each sale.}
      - &product {name: product, type: column, description: What was sold.}
      - &time {name: time, type: column, description: When it was sold.}
      - &buyer {name: buyer, type: "optional[column]", description: Who bought it.}
      - {name: channel, type: "optional[column]", description: The channel through which it was sold.}
      - {name: quiet_weeks, type: integer, description: A first sale within so many weeks of the data's start is no launch.}
      - &timezone {name: timezone, type: "optional[string]", description: Where the business day ends. By default UTC.}
      - {name: quantity, type: "optional[column]", description: The units to add up. Without it a row is one sale.}

  - name: product_curves
    description: |
      Gives a row for each product whose launch and first 26 weeks lie within the data. The row has those weeks' sales as a
      curve that is scaled to its peak, with and without a correction for the shop's season. Fads are labelled from these.

      ```sql
      {% raw %}-- models/store_curves.sql
      {{ product_curves(ref('store_weeks'), product='product_id') }}{% endraw %}
      ```
    arguments:
      - &weeks {name: weeks, type: relation, description: A model of product_weeks().}
      - *product
      - *timezone

  - name: launch_features
    description: |
      Gives a row of features for each product whose launch lies within the data, and marks the dbt model as a feature view.
      The row describes the product's first five weeks, or those of `lookback train fad --decision-week`, and is stamped as they end.

      ```sql
      {% raw %}-- models/store_launches.sql
      {{ launch_features(
          ref('store_sales'), ref('store_weeks'), product='product_id', time='event_time', buyer='household_id',
      ) }}{% endraw %}
      ```
    arguments:
      - *sales
      - *weeks
      - *product
      - *time
      - *buyer
      - {name: attributes, type: "list[column]", description: Categories. Each gets its commonest value in those weeks.}
      - *timezone
