{{ config(materialized='view', enabled=loaded('sparkify')) }}

select
    user_id,
    session_id,
    ts as viewed_at,
    registration as registered_at,
    page,
    level,
    -- "New York-Newark, NY-NJ-PA" is in NY. A place without a comma has no state.
    nullif(regexp_extract(location, ', *([A-Za-z]+)[^,]*$', 1), '') as state
from {{ source('sparkify', 'events') }}
where registration is not null and user_id is not null
