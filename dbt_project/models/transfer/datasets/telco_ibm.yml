version: 2

sources:
  - name: telco_ibm
    schema: raw
    description: IBM's sample of the customers of a phone and internet company.
    config:
      meta:
        study: transfer
        title: IBM Telco
        domain: telecom
        label: {meaning: The contract ended, confidence: high, tier: A}
        measured: [tenure_months, gender, payment_score, avg_payment_amount, total_payment_amount, service_count]
        proxies:
          engagement_score: The number of services
          usage_score: All charges so far
          transaction_count: The number of monthly bills
          auto_renew_count: A contract of a year or more
        left_out:
          SeniorCitizen: A flag is no age in years.
          TechSupport as support_score: Buying a support plan is not contacting support. It counts as a service.
    tables:
      - name: customers
        identifier: telco_ibm
        config: {meta: {files: ["*Telco-Customer-Churn*.csv*"]}}
        columns:
          - {name: customer_id, data_type: id}
          - {name: gender, data_type: string}
          - {name: senior_citizen, data_type: flag}
          - {name: partner, data_type: flag}
          - {name: dependents, data_type: flag}
          - {name: tenure, data_type: decimal}
          - {name: phone_service, data_type: flag}
          - {name: multiple_lines, data_type: string}
          - {name: internet_service, data_type: string}
          - {name: online_security, data_type: string}
          - {name: online_backup, data_type: string}
          - {name: device_protection, data_type: string}
          - {name: tech_support, data_type: string}
          - {name: streaming_tv, data_type: string}
          - {name: streaming_movies, data_type: string}
          - {name: contract, data_type: string}
          - {name: paperless_billing, data_type: flag}
          - {name: payment_method, data_type: string}
          - {name: monthly_charges, data_type: decimal}
          - {name: total_charges, data_type: decimal}
          - {name: churn, data_type: label}

models:
  - name: stg_telco_ibm__customers
    description: One row for each customer.
