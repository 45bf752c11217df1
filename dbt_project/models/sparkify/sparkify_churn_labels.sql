{{ config(enabled=loaded('sparkify')) }}

{{ forward_labels(
    ref('int_sparkify__session_days'),
    entity='userId', time='last_at', grain='week', horizons=[2],
    active='cancellations > 0', flag='cancelled', once=true,
) }}
