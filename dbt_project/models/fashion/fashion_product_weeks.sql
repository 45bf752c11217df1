{{ config(enabled=loaded('fashion')) }}

{{ product_weeks(
    ref('stg_fashion__sales'), product='article_id', time='sold_at', buyer='customer_id', channel='channel',
) }}
