{{ config(materialized='view', enabled=augmented()) }}

{{ telco_answers({
    'Contract': 'contract', 'PaperlessBilling': 'paperless_billing', 'PaymentMethod': 'payment_method',
}) }}
