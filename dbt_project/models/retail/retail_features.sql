{{ config(enabled=loaded('retail_sales', 'retail_products', 'retail_payment_types')) }}

{{ rolling_features(
    ref('stg_retail__sales'),
    entity='customer_id', time='sold_at', grain='week', windows=[4, 13, 26, 52],
    active='dollars > 0',
    measures={'sales': 'sum(dollars)', 'orders': 'count(distinct order_id)', 'units': 'sum(qty)'},
    splits={
        'cat': {'measure': 'sales', 'by': 'category', 'values': ['A', 'B', 'C', 'D', 'E']},
        'pay': {
            'measure': 'sales', 'by': 'payment_type',
            'values': ['cash', 'credit card', 'debit card', 'gift card', 'others'],
        },
    },
    ratios={'aov': ['sales', 'orders'], 'aur': ['sales', 'units'], 'upt': ['units', 'orders']},
) }}
