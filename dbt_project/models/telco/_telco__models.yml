version: 2

models:
  - name: stg_telco__customers
    description: One row for each customer of IBM's wide table, with its answers spelt as the file has them.
    config: {materialized: ephemeral}
  - name: int_telco__replicas
    description: One row for each replica of a customer. With more than one, each has its number after the id.
    config: {materialized: ephemeral}

  - name: telco_billing_events
    description: >
      For each customer an AccountCreation, a Charge for each month of tenure, and for a churner an AccountTermination
      0 to 85 months before the as-of date. The charges add up to TotalCharges exactly. The dates are synthetic.
  - name: telco_customer_meta
    description: One row for each customer, with a synthetic date of birth that agrees with SeniorCitizen.
  - name: telco_customer_phone_features
    description: One row for each phone service that a customer has.
  - name: telco_customer_internet_features
    description: One row for each internet service that a customer has.
  - name: telco_customer_account_features
    description: One row for each of a customer's contract, way of payment and, if they have it, paperless billing.

  - name: int_telco__profiles
    description: One row for each customer, from the four tables that have no dates.
    config: {materialized: ephemeral}
  - name: int_telco__traits
    description: The same as numbers and flags.
    config: {materialized: ephemeral}
  - name: telco_round_trip
    description: The 21 columns of the wide table, from the five tables alone.

  - name: telco_features
    description: One row for each customer and closed month since their account began.
    data_tests:
      - primary_key: {arguments: {columns: [customerID, event_timestamp]}}
  - name: telco_churn_labels
    description: One row for each row of telco_features whose account is still open. Never a feature view.
    config:
      meta:
        caveat: >-
          The event dates are synthetic. IBM's file has one row for each customer and no dates, so each churner was
          given a termination month by a hash, and every service is taken to have been held from the start. The
          figures show that the study runs. They say nothing about when real customers leave.
