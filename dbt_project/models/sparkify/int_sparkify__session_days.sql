{{ config(enabled=loaded('sparkify')) }}

with session_days as (
    select
        user_id,
        session_id,
        min(viewed_at) as first_at,
        max(viewed_at) as last_at,
        min(registered_at) as registered_at,
        max(unix_millis(viewed_at) * 2 + cast(level = 'paid' as int)) % 2 as paid,
        max(state) as state,
        count_if(page = 'NextSong') as songs,
        count_if(page = 'Thumbs Up') as thumbs_up,
        count_if(page = 'Thumbs Down') as thumbs_down,
        count_if(page = 'Submit Upgrade') as upgrades,
        count_if(page = 'Submit Downgrade') as downgrades,
        count_if(page = 'Add Friend') as friends,
        count_if(page = 'Add to Playlist') as playlist_adds,
        count_if(page = 'Roll Advert') as adverts,
        count_if(page = 'Help') as help,
        count_if(page = 'Error') as errors,
        count_if(page = 'Cancellation Confirmation') as cancellations
    from {{ ref('stg_sparkify__events') }}
    group by user_id, session_id, to_date(viewed_at)
),

continued as (
    select
        *,
        lag(last_at) over (partition by user_id, session_id order by last_at) as earlier_at
    from session_days
)

select
    user_id as `userId`,
    * except (user_id, first_at, earlier_at),
    earlier_at is null as begins,
    (unix_millis(last_at) - unix_millis(coalesce(earlier_at, first_at))) / 1000 as seconds
from continued
