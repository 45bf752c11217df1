version: 2

sources:
  - name: telco_iranian
    schema: raw
    description: UCI's Iranian Churn (CC BY 4.0). Nine months of a telecom's customers, and who had left after twelve.
    config:
      meta:
        study: transfer
        title: Iranian telecom
        domain: telecom
        label: {meaning: The customer had left three months later, confidence: high, tier: A}
        measured: [tenure_months, age, usage_score, support_score, transaction_count, auto_renew_count]
        proxies:
          engagement_score: Calls plus text messages
          payment_score: The band of the charges
          total_payment_amount: The publisher's customer value
          cancel_count: Failed calls
        left_out:
          FN and FP: The costs of a model's errors, which are no features
          Status: It says that a customer is inactive, but not for how many days
    tables:
      - name: customers
        identifier: telco_iranian
        config: {meta: {files: ["Customer Churn.csv*"]}}
        columns:
          - {name: call_failure, data_type: decimal}
          - {name: complains, data_type: decimal}
          - {name: subscription_length, data_type: decimal}
          - {name: charge_amount, data_type: decimal}
          - {name: seconds_of_use, data_type: decimal}
          - {name: frequency_of_use, data_type: decimal}
          - {name: frequency_of_sms, data_type: decimal}
          - {name: tariff_plan, data_type: decimal}
          - {name: age, data_type: decimal}
          - {name: customer_value, data_type: decimal}
          - {name: churn, data_type: label}

models:
  - name: stg_telco_iranian__customers
    description: One row for each row of the file, which has no ids. Tariff 2 is a contract, and 1 is pay as you go.
