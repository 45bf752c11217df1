version: 2

sources:
  - name: retail
    schema: raw
    description: >
      Order lines of a general store, with its dimension tables: dummy data from patilvijay23/MLinPython (MIT),
      or the output of `lookback simulate retail`.
    tables:
      - name: sales
        identifier: retail_sales
        description: One row for each product in an order.
        config: {event_time: tran_dt, meta: {files: [rw_sales.*]}}
        columns:
          - {name: order_id, data_type: id}
          - {name: order_item_id, data_type: id}
          - {name: tran_dt, data_type: timestamp}
          - {name: customer_id, data_type: id}
          - {name: dollars, data_type: decimal}
          - {name: qty, data_type: decimal}
          - {name: product_id, data_type: id}
          - {name: payment_type_id, data_type: id}
      - name: products
        identifier: retail_products
        description: One row for each product.
        config: {meta: {files: [clustering_product.*]}}
        columns:
          - {name: product_id, data_type: id}
          - {name: category, data_type: string}
      - name: payment_types
        identifier: retail_payment_types
        description: One row for each way to pay.
        config: {meta: {files: [clustering_payment.*]}}
        columns:
          - {name: payment_type_id, data_type: id}
          - {name: payment_type, data_type: string}
      - name: customers
        identifier: retail_customers
        description: One row for each customer. It has no dates, so no feature can use it without a leak.
        config: {meta: {files: [clustering_customer.*], optional: true}}
        columns:
          - {name: customer_id, data_type: id}
