{{ config(materialized='view', enabled=loaded('fashion')) }}

select
    repeat('0', 10 - length(article_id)) || article_id as article_id,
    product_type_no,
    product_group_name,
    graphical_appearance_no,
    colour_group_code,
    perceived_colour_value_id,
    perceived_colour_master_id,
    department_no,
    index_code,
    index_group_no,
    section_no,
    garment_group_no,
    cast(graphical_appearance_no = '1010001' as int) as is_allover_pattern,
    cast(perceived_colour_value_id = '5' as int) as is_bright_colour
from {{ source('fashion', 'articles') }}
