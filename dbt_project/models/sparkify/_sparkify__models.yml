version: 2

models:
  - name: stg_sparkify__events
    description: One row for each page view of a registered user.

  - name: int_sparkify__session_days
    description: >
      One row for each user, session and day, from the only pass over the log. A session that runs past midnight is
      cut there, so a stamp sees only the part before it. Looking at the page of an upgrade or a downgrade is not one.

  - name: sparkify_features
    description: >
      One row for each user and closed week since their first event: daily rates over 1 and 4 weeks and since that
      event, session length, days since registration, and the latest level and state.
    data_tests:
      - primary_key: {arguments: {columns: [userId, event_timestamp]}}

  - name: sparkify_churn_labels
    description: One row for each row of sparkify_features whose user has not cancelled yet. Never a feature view.
    data_tests:
      - primary_key: {arguments: {columns: [userId, event_timestamp]}}

unit_tests:
  - name: sparkify_sessions_are_cut_at_midnight
    model: int_sparkify__session_days
    given:
      - input: ref('stg_sparkify__events')
        rows:
          - {user_id: "7", session_id: "1", viewed_at: "2018-10-06 23:50:00", page: Upgrade, level: free}
          - {user_id: "7", session_id: "1", viewed_at: "2018-10-06 23:55:00", page: Submit Upgrade, level: paid}
          - {user_id: "7", session_id: "1", viewed_at: "2018-10-07 00:15:00", page: NextSong, level: paid}
    expect:
      rows:
        - {begins: true, seconds: 300, upgrades: 1, songs: 0, paid: 1}
        - {begins: false, seconds: 1200, upgrades: 0, songs: 1, paid: 1}
