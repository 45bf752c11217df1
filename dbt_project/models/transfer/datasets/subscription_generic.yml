version: 2

sources:
  - name: subscription_generic
    schema: raw
    description: Customers of an unnamed subscription service, from muhammadshahidazeem on Kaggle.
    config:
      meta:
        study: transfer
        title: Subscription
        domain: subscription
        label: {meaning: The publisher's churn flag, confidence: high, tier: A}
        measured: [tenure_months, age, gender, usage_score, support_score, total_payment_amount, recent_activity_score]
        proxies:
          engagement_score: Frequency of use
          payment_score: Days of delay in paying
          transaction_count: Frequency of use
          avg_payment_amount: Spending per month begun
          service_count: The tier of the plan
          auto_renew_count: A contract longer than a month
          cancel_count: Days of delay in paying
    tables:
      - name: training
        identifier: subscription_generic_training
        config: {meta: {files: ["customer_churn_dataset-training-master.csv*"], optional: true}}
        columns: &columns
          - {name: customer_id, data_type: id}
          - {name: gender, data_type: string}
          - {name: subscription_type, data_type: string}
          - {name: contract_length, data_type: string}
          - {name: age, data_type: decimal}
          - {name: tenure, data_type: decimal}
          - {name: usage_frequency, data_type: decimal}
          - {name: support_calls, data_type: decimal}
          - {name: payment_delay, data_type: decimal}
          - {name: total_spend, data_type: decimal}
          - {name: last_interaction, data_type: decimal}
          - {name: churn, data_type: label}
      - name: testing
        identifier: subscription_generic_testing
        config: {meta: {files: ["customer_churn_dataset-testing-master.csv*"], optional: true}}
        columns: *columns

models:
  - name: stg_subscription_generic__customers
    description: One row for each customer of the two files. They reuse ids, so the key names the file too.
