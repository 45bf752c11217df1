{{ config(materialized='view', enabled=augmented()) }}

{{ telco_answers({'PhoneService': 'phone_service', 'MultipleLines': 'multiple_lines'}) }}
