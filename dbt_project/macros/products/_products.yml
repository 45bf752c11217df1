version: 2

macros:
  - name: product_weeks
    description: One row for each product and closed week since its first sale, with stockouts marked and repaired.
    arguments:
      - &sales {name: sales, type: relation, description: One row for each sale.}
      - &product {name: product, type: column, description: What was sold.}
      - &time {name: time, type: column, description: When.}
      - &buyer {name: buyer, type: "optional[column]", description: To whom.}
      - {name: channel, type: "optional[column]", description: Through which channel.}
      - {name: quiet_weeks, type: integer, description: A first sale within so many weeks of the data's start is no launch.}
      - &timezone {name: timezone, type: "optional[string]", description: Where the business day ends. By default UTC.}
      - {name: quantity, type: "optional[column]", description: The units to add up. Without it a row is one sale.}

  - name: product_curves
    description: One row for each product with a visible launch and a whole curve, scaled to its peak, with and without the shop's season.
    arguments:
      - &weeks {name: weeks, type: relation, description: A model of product_weeks().}
      - *product
      - *timezone

  - name: launch_features
    description: One row for each product with a visible launch, stamped as its decision week closes. A feature view.
    arguments:
      - *sales
      - *weeks
      - *product
      - *time
      - *buyer
      - {name: attributes, type: "list[column]", description: Categories. Each gets its commonest value in those weeks.}
      - *timezone
