{{ config(enabled=loaded('sparkify')) }}

{{ rolling_features(
    ref('int_sparkify__session_days'),
    entity='userId', time='last_at', grain='week', windows=[4], flag='active_flag',
    measures={
        'songs': 'sum(songs)', 'thumbs_up': 'sum(thumbs_up)', 'thumbs_down': 'sum(thumbs_down)',
        'upgrades': 'sum(upgrades)', 'downgrades': 'sum(downgrades)', 'friends': 'sum(friends)',
        'playlist_adds': 'sum(playlist_adds)', 'adverts': 'sum(adverts)', 'help': 'sum(help)',
        'errors': 'sum(errors)', 'sessions': 'count_if(begins)', 'session_seconds': 'sum(seconds)',
        'cancellations': 'sum(cancellations)',
    },
    rates=[
        'songs', 'thumbs_up', 'thumbs_down', 'upgrades', 'downgrades', 'friends', 'playlist_adds', 'adverts',
        'help', 'errors', 'sessions', 'session_seconds',
    ],
    lifetime=['cancellations'],
    ratios={
        'mean_session_seconds': ['session_seconds', 'sessions'],
        'thumbs_down_per_song': ['thumbs_down', 'songs'],
        'adverts_per_song': ['adverts', 'songs'],
        'errors_per_song': ['errors', 'songs'],
    },
    latest={'_registered_at': 'registered_at', 'paid': 'paid', 'state': 'state'},
    derived={'days_since_registration': '(unix_millis(event_timestamp) - unix_millis(_registered_at)) / 86400000'},
) }}
