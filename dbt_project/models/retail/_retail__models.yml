version: 2

models:
  - name: stg_retail__sales
    description: One row for each order line, with its product's category and its way of payment.
    data_tests:
      # A repeated product or payment type would count a line twice, and fails here too.
      - primary_key: {arguments: {columns: [order_item_id]}}

  - name: retail_features
    description: >
      One row for each customer and closed Sunday-to-Saturday week since their first order: sales, orders and units
      over 1, 4, 13, 26 and 52 weeks, split by category and by payment, with ratios, trends and purchase timing.
    data_tests:
      - primary_key: {arguments: {columns: [customer_id, event_timestamp]}}
    columns:
      - name: customer_id
        description: The customer, as text.
      - name: event_timestamp
        description: The instant that the week closes. Nothing at or after it affects the row.
      - name: period_end
        description: The week's Saturday.

  - name: retail_labels
    description: One row for each row of retail_features, with what the customer did next. Never a feature view.
    data_tests:
      - primary_key: {arguments: {columns: [customer_id, event_timestamp]}}
    columns:
      - name: purchase_flag_next_4w
        description: 1 if they bought in the four weeks after the stamp. Null until all four have closed.
      - name: sales_next_4w
        description: Their sales in those weeks, net of returns.

unit_tests:
  - name: retail_features_fill_gaps_and_add_up_payments
    model: retail_features
    overrides:
      vars: {as_of: "2020-01-19"}
    given: &order_lines
      - input: ref('stg_retail__sales')
        format: sql
        rows: |
          select * from values
            ('7', 'a', timestamp '2020-01-02', 10.10, 1, 'A', 'cash'),
            ('7', 'b', timestamp '2020-01-04 23:59:59', 20.20, 2, 'new', 'cash'),
            ('7', 'c', timestamp '2020-01-12', 5.00, 1, 'A', 'cash'),
            ('7', 'd', timestamp '2020-01-13', -5.00, -1, 'A', 'cash'),
            ('7', 'e', timestamp '2020-01-19', 99.00, 1, 'A', 'cash')
          as lines (customer_id, order_id, sold_at, dollars, qty, category, payment_type)
    expect:
      rows:
        - {period_end: 2020-01-04, pay_cash: 30.3, cat_other: 20.2, aov: 15.15, orders_4w: 2, purchase_flag: 1, recency_days: 1}
        - {period_end: 2020-01-11, pay_cash: 0, cat_other: 0, aov: null, orders_4w: 2, purchase_flag: 0, recency_days: 8}
        - {period_end: 2020-01-18, pay_cash: 0, cat_other: 0, aov: 0, orders_4w: 4, purchase_flag: 1, recency_days: 7}

  - name: retail_labels_wait_for_the_whole_horizon
    model: retail_labels
    overrides:
      vars: {as_of: "2020-02-02"}
    given: *order_lines
    expect:
      rows:
        - {event_timestamp: 2020-01-05, purchase_flag_next_4w: 1, sales_next_4w: 99}
        - {event_timestamp: 2020-01-12, purchase_flag_next_4w: null, sales_next_4w: null}
        - {event_timestamp: 2020-01-19, purchase_flag_next_4w: null, sales_next_4w: null}
        - {event_timestamp: 2020-01-26, purchase_flag_next_4w: null, sales_next_4w: null}
        - {event_timestamp: 2020-02-02, purchase_flag_next_4w: null, sales_next_4w: null}
