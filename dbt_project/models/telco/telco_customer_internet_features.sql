{{ config(materialized='view', enabled=augmented()) }}

{{ telco_answers({
    'InternetService': "replace(internet_service, 'Fiber optic', 'Fiber')",
    'OnlineSecurity': 'online_security', 'OnlineBackup': 'online_backup', 'DeviceProtection': 'device_protection',
    'TechSupport': 'tech_support', 'StreamingTV': 'streaming_tv', 'StreamingMovies': 'streaming_movies',
}) }}
