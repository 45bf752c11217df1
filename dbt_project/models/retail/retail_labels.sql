{{ config(enabled=loaded('retail_sales', 'retail_products', 'retail_payment_types')) }}

{{ forward_labels(
    ref('stg_retail__sales'),
    entity='customer_id', time='sold_at', grain='week', horizons=[4],
    active='dollars > 0',
    measures={'sales': 'sum(dollars)'},
) }}
