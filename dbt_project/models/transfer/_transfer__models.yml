version: 2

models:
  - name: int_transfer__customers
    description: >
      One row for each customer of each loaded dataset, on the ontology. A value outside its column's bounds is null,
      and `impossible` names the column. A label that is not 0 or 1 is null.
    data_tests:
      - primary_key: {arguments: {columns: [dataset_id, customer_id]}}

  # The ontology. `churn_is` is what the meaning of a column alone suggests of customers with higher values.
  - name: transfer_features
    description: One row for each customer of each loaded dataset. The files have no dates, so all rows share one stamp.
    config:
      meta:
        feature_view: {entities: [dataset_id, customer_id], grain: day, online: false}
    columns:
      - name: tenure_months
        description: How long the customer has been one.
        config: {meta: {unit: months, higher_means: a longer relationship, churn_is: lower, least: 0, most: 1200}}
      - name: age
        description: The age of the customer.
        config: {meta: {unit: years, higher_means: older, churn_is: either, least: 10, most: 110}}
      - name: engagement_score
        description: How much the customer interacts.
        config: {meta: {unit: own scale, higher_means: more engaged, churn_is: lower}}
      - name: payment_score
        description: What the customer is billed, holds or owes.
        config: {meta: {unit: own scale, higher_means: more at stake, churn_is: higher}}
      - name: usage_score
        description: How much of the service the customer uses.
        config: {meta: {unit: own scale, higher_means: more use, churn_is: lower}}
      - name: support_score
        description: Calls, tickets and complaints.
        config: {meta: {unit: own scale, higher_means: more contact with support, churn_is: higher}}
      - name: transaction_count
        description: Purchases, calls or renewals.
        config: {meta: {unit: count, higher_means: more frequent, churn_is: lower, least: 0}}
      - name: avg_payment_amount
        description: The mean payment.
        config: {meta: {unit: own currency, higher_means: larger payments, churn_is: either, least: 0}}
      - name: total_payment_amount
        description: All payments so far.
        config: {meta: {unit: own currency, higher_means: more paid, churn_is: lower, least: 0}}
      - name: service_count
        description: Products, services or plans held.
        config: {meta: {unit: count, higher_means: a broader relationship, churn_is: lower, least: 0}}
      - name: auto_renew_count
        description: A long contract or automatic renewal.
        config: {meta: {unit: 0 or 1, higher_means: more committed, churn_is: lower, least: 0, most: 1}}
      - name: cancel_count
        description: Signs of friction before the outcome, such as returns, failed calls and earlier cancellations.
        config: {meta: {unit: own scale, higher_means: more friction, churn_is: higher, least: 0}}
      - name: recent_activity_score
        description: Time since the last activity.
        config: {meta: {unit: days, higher_means: longer inactive, churn_is: higher, least: 0}}
      - name: gender
        description: female, male or unknown.

  - name: transfer_labels
    description: >
      One row for each customer of the study: at most `transfer_cap` of a dataset, with its share of churners, and
      split 60/20/20. Hashes of the key decide both, so neither depends on the order of the rows. Never a feature view.

  - name: transfer_counts
    description: One row for each dataset, with its customers, labels and impossible values.

  - name: transfer_profile
    description: One row for each column of each loaded file, with its type, its missing values and the file's totals.
