{{ config(enabled=loaded('fashion')) }}

with launches as (
    {{ launch_features(
        ref('stg_fashion__sales'), ref('fashion_product_weeks'),
        product='article_id', time='sold_at', buyer='customer_id',
    ) }}
)

select
    launches.*,
    articles.* except (article_id),
    articles.is_allover_pattern * articles.is_bright_colour as allover_x_bright
from launches
left join {{ ref('stg_fashion__articles') }} as articles
    on launches.article_id = articles.article_id
