version: 2

sources:
  - name: fashion
    schema: raw
    description: H&M's files from its Kaggle competition on recommendations, or the output of `lookback simulate fashion`.
    tables:
      - name: transactions
        identifier: fashion_transactions
        description: One row for each unit sold.
        config: {event_time: t_dat, meta: {files: [transactions_train.*]}}
        columns:
          - {name: t_dat, data_type: timestamp}
          - {name: customer_id, data_type: id}
          - {name: article_id, data_type: id}
          - {name: sales_channel_id, data_type: id}
      - name: articles
        identifier: fashion_articles
        description: One row for each article.
        config: {meta: {files: [articles.*]}}
        columns:
          - {name: article_id, data_type: id}
          - {name: product_type_no, data_type: id}
          - {name: product_group_name, data_type: string}
          - {name: graphical_appearance_no, data_type: id}
          - {name: colour_group_code, data_type: id}
          - {name: perceived_colour_value_id, data_type: id}
          - {name: perceived_colour_master_id, data_type: id}
          - {name: department_no, data_type: id}
          - {name: index_code, data_type: string}
          - {name: index_group_no, data_type: id}
          - {name: section_no, data_type: id}
          - {name: garment_group_no, data_type: id}
      - name: customers
        identifier: fashion_customers
        description: One row for each customer. It is only profiled.
        config: {meta: {files: [customers.csv*], optional: true}}
        columns:
          - {name: customer_id, data_type: id}
          - {name: club_member_status, data_type: string}
