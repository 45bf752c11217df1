version: 2

sources:
  - name: ecommerce_dhairyajeet
    schema: raw
    description: Customers of an online store, from dhairyajeetsingh on Kaggle.
    config:
      meta:
        study: transfer
        title: Dhairyajeet store
        domain: ecommerce
        label: {meaning: The publisher's churn flag, confidence: high, tier: A}
        measured: [tenure_months, age, gender, support_score, transaction_count, avg_payment_amount,
          total_payment_amount, recent_activity_score]
        proxies:
          engagement_score: Logins plus email and social engagement
          payment_score: The mean order
          usage_score: Session length plus app use
          service_count: Ways of payment used
          cancel_count: Rates of returns and of abandoned carts
    tables:
      - name: customers
        identifier: ecommerce_dhairyajeet
        config: {meta: {files: ["ecommerce_customer_churn_dataset.csv*"]}}
        columns:
          - {name: gender, data_type: string}
          - {name: age, data_type: decimal}
          - {name: membership_years, data_type: decimal}
          - {name: login_frequency, data_type: decimal}
          - {name: session_duration_avg, data_type: decimal}
          - {name: cart_abandonment_rate, data_type: decimal}
          - {name: total_purchases, data_type: decimal}
          - {name: average_order_value, data_type: decimal}
          - {name: days_since_last_purchase, data_type: decimal}
          - {name: returns_rate, data_type: decimal}
          - {name: email_open_rate, data_type: decimal}
          - {name: customer_service_calls, data_type: decimal}
          - {name: social_media_engagement_score, data_type: decimal}
          - {name: mobile_app_usage, data_type: decimal}
          - {name: payment_method_diversity, data_type: decimal}
          - {name: lifetime_value, data_type: decimal}
          - {name: churned, data_type: label}

models:
  - name: stg_ecommerce_dhairyajeet__customers
    description: One row for each customer. The file has no ids. A sum with an unknown part is unknown.
