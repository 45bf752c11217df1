version: 2

sources:
  - name: insurance_auto
    schema: raw
    description: Holders of car insurance in Texas, from merishnasuwal on Kaggle.
    config:
      meta:
        study: transfer
        title: Auto insurance
        domain: insurance
        label: {meaning: The account was suspended, confidence: high, tier: A}
        measured: [tenure_months, age, payment_score, avg_payment_amount]
        proxies:
          engagement_score: Flags of a home, a degree and good credit
          usage_score: Income
          transaction_count: Years of residence
          total_payment_amount: The yearly premium times tenure
          service_count: Those three flags, and one for children
        left_out:
          acct_suspd_date and termination.csv: They exist only once the customer has left.
    tables:
      - name: customers
        identifier: insurance_auto
        config: {meta: {files: ["autoinsurance_churn.csv*"]}}
        columns:
          - {name: individual_id, data_type: id}
          - {name: curr_ann_amt, data_type: decimal}
          - {name: days_tenure, data_type: decimal}
          - {name: age_in_years, data_type: decimal}
          - {name: income, data_type: decimal}
          - {name: length_of_residence, data_type: decimal}
          - {name: has_children, data_type: flag}
          - {name: home_owner, data_type: flag}
          - {name: college_degree, data_type: flag}
          - {name: good_credit, data_type: flag}
          - {name: churn, data_type: label}

models:
  - name: stg_insurance_auto__customers
    description: One row for each customer.
