version: 2

sources:
  - name: bank_creditcard
    schema: raw
    description: Holders of a bank's credit cards, known on Kaggle as BankChurners.
    config:
      meta:
        study: transfer
        title: Credit card
        domain: banking
        label: {meaning: The card was given up, confidence: high, tier: A}
        measured: [tenure_months, age, gender, usage_score, support_score, transaction_count, avg_payment_amount,
          total_payment_amount, service_count]
        proxies:
          engagement_score: The number of transactions
          payment_score: The credit limit
          cancel_count: Contacts in the last year
          recent_activity_score: Inactive months of the last year, in days
        left_out:
          The two Naive_Bayes_Classifier columns: They are the scores of a model that saw the label.
    tables:
      - name: customers
        identifier: bank_creditcard
        config: {meta: {files: ["credit_card_churn.csv*", "BankChurners.csv*"]}}
        columns:
          - {name: clientnum, data_type: id}
          - {name: gender, data_type: string}
          - {name: customer_age, data_type: decimal}
          - {name: months_on_book, data_type: decimal}
          - {name: total_relationship_count, data_type: decimal}
          - {name: months_inactive_12_mon, data_type: decimal}
          - {name: contacts_count_12_mon, data_type: decimal}
          - {name: credit_limit, data_type: decimal}
          - {name: total_trans_amt, data_type: decimal}
          - {name: total_trans_ct, data_type: decimal}
          - name: attrition_flag
            data_type: label
            config: {meta: {words: {attrited customer: 1, existing customer: 0}}}

models:
  - name: stg_bank_creditcard__customers
    description: One row for each customer.
