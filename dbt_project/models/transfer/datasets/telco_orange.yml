version: 2

sources:
  - name: telco_orange
    schema: raw
    description: BigML's copy of a US telecom's accounts. Account length has no documented unit, and is taken as months.
    config:
      meta:
        study: transfer
        title: Orange Telecom
        domain: telecom
        label: {meaning: The account left, confidence: high, tier: A}
        measured: [payment_score, usage_score, support_score, transaction_count, service_count]
        proxies:
          tenure_months: Account length, taken as months
          engagement_score: The number of calls
          avg_payment_amount: Charges over account length
          total_payment_amount: Charges of the one period on file
          cancel_count: Calls to customer service
    tables:
      - name: train
        identifier: telco_orange_train
        config: {meta: {files: ["churn-bigml-80.csv*"], optional: true}}
        columns: &columns
          - {name: account_length, data_type: decimal}
          - {name: international_plan, data_type: flag}
          - {name: voice_mail_plan, data_type: flag}
          - {name: total_day_minutes, data_type: decimal}
          - {name: total_day_calls, data_type: decimal}
          - {name: total_day_charge, data_type: decimal}
          - {name: total_eve_minutes, data_type: decimal}
          - {name: total_eve_calls, data_type: decimal}
          - {name: total_eve_charge, data_type: decimal}
          - {name: total_night_minutes, data_type: decimal}
          - {name: total_night_calls, data_type: decimal}
          - {name: total_night_charge, data_type: decimal}
          - {name: total_intl_minutes, data_type: decimal}
          - {name: total_intl_calls, data_type: decimal}
          - {name: total_intl_charge, data_type: decimal}
          - {name: customer_service_calls, data_type: decimal}
          - {name: churn, data_type: label}
      - name: test
        identifier: telco_orange_test
        config: {meta: {files: ["churn-bigml-20.csv*"], optional: true}}
        columns: *columns

models:
  - name: stg_telco_orange__customers
    description: One row for each account of the two files, which have no ids.
