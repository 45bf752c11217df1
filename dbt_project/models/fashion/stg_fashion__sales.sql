{{ config(materialized='view', enabled=loaded('fashion')) }}

select
    repeat('0', 10 - length(article_id)) || article_id as article_id,
    customer_id,
    t_dat as sold_at,
    sales_channel_id as channel
from {{ source('fashion', 'transactions') }}
