{{ config(materialized='view', enabled=loaded('retail_sales', 'retail_products', 'retail_payment_types')) }}

select
    sales.order_item_id,
    sales.order_id,
    sales.customer_id,
    sales.tran_dt as sold_at,
    sales.dollars,
    sales.qty,
    products.category,
    payment_types.payment_type
from {{ source('retail', 'sales') }} as sales
left join {{ source('retail', 'products') }} as products
    on sales.product_id = products.product_id
left join {{ source('retail', 'payment_types') }} as payment_types
    on sales.payment_type_id = payment_types.payment_type_id
