version: 2

sources:
  - name: sparkify
    schema: raw
    description: The page log of a music service that Udacity simulated, or the output of `lookback simulate sparkify`.
    tables:
      - name: events
        identifier: sparkify_events
        description: One row for each page view. Only these fields are stored, so names never enter the workspace.
        config:
          event_time: ts
          meta: {files: ["*sparkify*.json*", "*-events.json*"], many_files: true, declared_only: true}
        columns:
          - {name: user_id, data_type: id}
          - {name: session_id, data_type: id}
          - {name: ts, data_type: timestamp}
          - {name: registration, data_type: date}
          - {name: page, data_type: string}
          - {name: level, data_type: string}
          - {name: location, data_type: string}
