version: 2

sources:
  - name: ecommerce_workbook
    schema: raw
    description: Customers of an online store, from a workbook on Kaggle. Tenure has no unit, and is taken as months.
    config:
      meta:
        study: transfer
        title: E Commerce workbook
        domain: ecommerce
        label: {meaning: The publisher's churn flag, confidence: high, tier: A}
        measured: [gender, support_score, transaction_count, recent_activity_score]
        proxies:
          tenure_months: Tenure, taken as months
          engagement_score: Hours in the app
          payment_score: The mean cashback
          usage_score: Orders in the last month
          avg_payment_amount: The mean cashback
          service_count: Registered devices
        left_out:
          CustomerID: A tenth of the rows repeat others under new ids, and would lie on both sides of the split
    tables:
      - name: customers
        identifier: ecommerce_workbook
        config: {meta: {files: ["E Commerce Dataset.xlsx", "E Commerce Dataset.csv*"], sheet: E Comm}}
        columns:
          - {name: gender, data_type: string}
          - {name: tenure, data_type: decimal}
          - {name: hour_spend_on_app, data_type: decimal}
          - {name: number_of_device_registered, data_type: decimal}
          - {name: complain, data_type: decimal}
          - {name: order_count, data_type: decimal}
          - {name: day_since_last_order, data_type: decimal}
          - {name: cashback_amount, data_type: decimal}
          - {name: churn, data_type: label}

models:
  - name: stg_ecommerce_workbook__customers
    description: One row for each row of the workbook's second sheet. Its first is a dictionary.
