version: 2

sources:
  - name: insurance_k123vinod
    schema: raw
    description: An insurer's customers from a MachineHack contest, with every column anonymized.
    config:
      meta:
        study: transfer
        title: Anonymous insurer
        domain: insurance
        label: {meaning: An anonymous label, confidence: medium, tier: B}
        measured: []
        proxies:
          engagement_score: An anonymous column, of unknown meaning and direction
          payment_score: An anonymous column, of unknown meaning and direction
          usage_score: An anonymous column, of unknown meaning and direction
          support_score: An anonymous column, of unknown meaning and direction
          transaction_count: An anonymous column, of unknown meaning and direction
          service_count: An anonymous column, of unknown meaning and direction
          auto_renew_count: An anonymous column, of unknown meaning and direction
          cancel_count: An anonymous column, of unknown meaning and direction
        left_out:
          feature_0, feature_2 and feature_4: Anonymous z-scores are no tenure, age or money.
    tables:
      - name: customers
        identifier: insurance_k123vinod
        config: {meta: {files: ["Train.csv*"]}}
        columns:
          - {name: feature_1, data_type: decimal}
          - {name: feature_3, data_type: decimal}
          - {name: feature_5, data_type: decimal}
          - {name: feature_6, data_type: decimal}
          - {name: feature_7, data_type: decimal}
          - {name: feature_10, data_type: decimal}
          - {name: feature_11, data_type: decimal}
          - {name: feature_14, data_type: decimal}
          - {name: feature_15, data_type: decimal}
          - {name: labels, data_type: label}

models:
  - name: stg_insurance_k123vinod__customers
    description: One row for each customer. The file has no ids.
