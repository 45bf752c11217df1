version: 2

sources:
  - name: subscription_kkbox
    schema: raw
    description: Subscribers of the KKBox music service, from its churn prediction challenge.
    config:
      meta:
        study: transfer
        title: KKBox
        domain: subscription
        label: {meaning: No renewal after the membership ran out, confidence: high, tier: A}
        measured: [tenure_months, age, gender, payment_score, transaction_count, avg_payment_amount,
          total_payment_amount, auto_renew_count, cancel_count]
        proxies:
          usage_score: Days of plan bought
          recent_activity_score: Days since the last transaction
        left_out:
          Transactions after 2017-02-28: They fall in the month of the label.
          city and registered_via: They are codes, not quantities.
    tables:
      - name: labels
        identifier: subscription_kkbox_labels
        config: {meta: {files: ["train_v2.csv*"]}}
        columns:
          - {name: msno, data_type: id}
          - {name: is_churn, data_type: label}
      - name: members
        identifier: subscription_kkbox_members
        config: {meta: {files: ["members_v3.csv*"]}}
        columns:
          - {name: msno, data_type: id}
          - {name: bd, data_type: decimal}
          - {name: gender, data_type: string}
          - {name: registration_init_time, data_type: date}
      - name: transactions
        identifier: subscription_kkbox_transactions
        config: {meta: {files: ["transactions_v2.csv*"]}}
        description: March 2017, and the earlier payments for memberships that ran on beyond it.
        columns: &transaction_columns
          - {name: msno, data_type: id}
          - {name: payment_plan_days, data_type: decimal}
          - {name: plan_list_price, data_type: decimal}
          - {name: actual_amount_paid, data_type: decimal}
          - {name: is_auto_renew, data_type: flag}
          - {name: is_cancel, data_type: flag}
          - {name: transaction_date, data_type: timestamp}
      - name: history
        identifier: subscription_kkbox_history
        config: {meta: {files: ["transactions.csv*"], declared_only: true}}
        description: All other transactions up to 2017-02-28.
        columns: *transaction_columns

models:
  - name: stg_subscription_kkbox__customers
    description: One row for each labelled subscriber, as of 2017-02-28. An age of 0 means unknown.
