version: 2

sources:
  - name: ecommerce_shriyash_large
    schema: raw
    description: Purchases at an online store, from shriyashjagtap on Kaggle.
    config:
      meta:
        study: transfer
        title: Shriyash store
        domain: ecommerce
        label: {meaning: The publisher's churn flag, confidence: high, tier: A}
        measured: [age, gender, transaction_count, avg_payment_amount, total_payment_amount, recent_activity_score]
        proxies:
          tenure_months: Time since the first purchase
          engagement_score: Units bought
          payment_score: The mean price
          usage_score: All spending
          support_score: Returns
          service_count: Categories bought from
          cancel_count: Returns
        left_out:
          Customer Name: It names a person.
    tables:
      - name: purchases
        identifier: ecommerce_shriyash_large
        config: {meta: {files: ["ecommerce_customer_data_large.csv*"]}}
        columns:
          - {name: customer_id, data_type: id}
          - {name: purchase_date, data_type: timestamp}
          - {name: product_category, data_type: string}
          - {name: gender, data_type: string}
          - {name: product_price, data_type: decimal}
          - {name: quantity, data_type: decimal}
          - {name: total_purchase_amount, data_type: decimal}
          - {name: customer_age, data_type: decimal}
          - {name: returns, data_type: decimal}
          - {name: churn, data_type: label}

models:
  - name: stg_ecommerce_shriyash_large__customers
    description: One row for each customer, from a row for each purchase. One whose rows disagree has no label.
