version: 2

sources:
  - name: bank_original
    schema: raw
    description: Customers of a European bank, from gauravtopre on Kaggle.
    config:
      meta:
        study: transfer
        title: Bank
        domain: banking
        label: {meaning: The customer left the bank, confidence: high, tier: A}
        measured: [tenure_months, age, gender, service_count]
        proxies:
          engagement_score: The flag of an active member
          payment_score: The balance
          usage_score: The estimated salary
          transaction_count: The number of products
          avg_payment_amount: The balance
          total_payment_amount: The balance
          auto_renew_count: Holds a credit card
    tables:
      - name: customers
        identifier: bank_original
        config: {meta: {files: ["Bank?Customer?Churn?Prediction.csv*"]}}
        columns:
          - {name: customer_id, data_type: id}
          - {name: gender, data_type: string}
          - {name: age, data_type: decimal}
          - {name: tenure, data_type: decimal}
          - {name: balance, data_type: decimal}
          - {name: products_number, data_type: decimal}
          - {name: estimated_salary, data_type: decimal}
          - {name: credit_card, data_type: flag}
          - {name: active_member, data_type: flag}
          - {name: churn, data_type: label}

models:
  - name: stg_bank_original__customers
    description: One row for each customer. The file has tenure in years.
