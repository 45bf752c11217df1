version: 2

sources:
  - name: cell2cell_train_holdout
    schema: raw
    description: Subscribers of a US mobile carrier, from the Teradata Center at Duke University.
    config:
      meta:
        study: transfer
        title: Cell2Cell
        domain: telecom
        label: {meaning: The subscriber left, confidence: high, tier: A}
        measured: [tenure_months, age, payment_score, usage_score, support_score, transaction_count, avg_payment_amount]
        proxies:
          engagement_score: Minutes plus calls
          total_payment_amount: Monthly revenue times months in service
          service_count: Subscriptions plus handsets
          cancel_count: Dropped and blocked calls
          recent_activity_score: Days since the last new handset
        left_out:
          Calls and offers of the retention team: They are a reaction to signs of leaving.
          cell2cellholdout.csv: It has no labels, so it is only profiled.
    tables:
      - name: train
        identifier: cell2cell_train_holdout_train
        config: {meta: {files: ["cell2celltrain.csv*"]}}
        columns:
          - {name: customer_id, data_type: id}
          - {name: months_in_service, data_type: decimal}
          - {name: age_hh1, data_type: decimal}
          - {name: monthly_minutes, data_type: decimal}
          - {name: monthly_revenue, data_type: decimal}
          - {name: received_calls, data_type: decimal}
          - {name: outbound_calls, data_type: decimal}
          - {name: inbound_calls, data_type: decimal}
          - {name: peak_calls_in_out, data_type: decimal}
          - {name: off_peak_calls_in_out, data_type: decimal}
          - {name: customer_care_calls, data_type: decimal}
          - {name: active_subs, data_type: decimal}
          - {name: handsets, data_type: decimal}
          - {name: dropped_blocked_calls, data_type: decimal}
          - {name: current_equipment_days, data_type: decimal}
          - {name: churn, data_type: label}
      - name: holdout
        identifier: cell2cell_train_holdout_holdout
        config: {meta: {files: ["cell2cellholdout.csv*"], optional: true}}
        columns:
          - {name: customer_id, data_type: id}

models:
  - name: stg_cell2cell_train_holdout__customers
    description: One row for each subscriber of the training file. An age of 0 means unknown.
