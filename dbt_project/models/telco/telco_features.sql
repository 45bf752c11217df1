{{ config(enabled=augmented()) }}

{# No trends: an account's last charge carries the odd cents, so a ratio of windows would give its end away. #}
{{ rolling_features(
    ref('telco_billing_events'),
    entity='customerID', time='date', grain='month', windows=[12], flag='active_flag',
    measures={
        'charges': "count_if(kind = 'Charge')", 'billed': 'sum(value)',
        'cancellations': "count_if(kind = 'AccountTermination')",
    },
    lifetime=['charges', 'billed', 'cancellations'], trends=[],
    attributes=[{
        'from': ref('int_telco__traits'),
        'columns': [
            'monthly_charges', 'contract_months', 'fiber', 'internet', 'online_security', 'tech_support',
            'paperless', 'pays_automatically', 'partner', 'dependents',
        ],
    }],
) }}
