version: 2

sources:
  - name: ecommerce_rees46
    schema: raw
    description: Shoppers of a multi-category store, summarized by M. Fridrich from REES46's events.
    config:
      meta:
        study: transfer
        title: REES46 store
        domain: ecommerce
        label: {meaning: No purchase in the next period, confidence: medium, tier: B}
        measured: [engagement_score, transaction_count, total_payment_amount, recent_activity_score]
        proxies:
          tenure_months: Time since the earliest session on file
          payment_score: All revenue
          usage_score: The number of sessions
          avg_payment_amount: Revenue per session
        left_out:
          The other target columns: They describe the period of the label.
          Earlier time steps of a user: They would put one shopper on both sides of the split.
    tables:
      - name: customers
        identifier: ecommerce_rees46
        config: {meta: {files: ["rees46_customer_model.csv*"]}}
        columns:
          - {name: user_id, data_type: id}
          - {name: time_step, data_type: decimal}
          - {name: click_count_sum, data_type: decimal}
          - {name: session_number_max, data_type: decimal}
          - {name: session_recency_min, data_type: decimal}
          - {name: session_recency_max, data_type: decimal}
          - {name: purchase_count_sum, data_type: decimal}
          - {name: purchase_revenue_sum, data_type: decimal}
          - {name: purchase_revenue_mean, data_type: decimal}
          - {name: target_event, data_type: label}

models:
  - name: stg_ecommerce_rees46__customers
    description: One row for each user, at their highest time step. Clicks already include views and carts.
