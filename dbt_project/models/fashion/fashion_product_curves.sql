{{ config(enabled=loaded('fashion')) }}

{{ product_curves(ref('fashion_product_weeks'), product='article_id') }}
