version: 2

sources:
  - name: energy_powerco
    schema: raw
    description: Small business clients of PowerCo, the gas and power supplier of BCG's case study, as of January 2016.
    config:
      meta:
        study: transfer
        title: PowerCo
        domain: energy
        label: {meaning: The client left in the next three months, confidence: high, tier: A}
        measured: [tenure_months, usage_score, payment_score, service_count]
        proxies:
          engagement_score: Power used in the last month
        left_out:
          Margins, forecasts and channels: The ontology has no such concepts
    tables:
      - name: clients
        identifier: energy_powerco
        config: {meta: {files: ["powerco_clients.csv*", "client_data.csv*"]}}
        columns:
          - {name: id, data_type: id}
          - {name: num_years_antig, data_type: decimal}
          - {name: cons_12m, data_type: decimal}
          - {name: cons_last_month, data_type: decimal}
          - {name: imp_cons, data_type: decimal}
          - {name: nb_prod_act, data_type: decimal}
          - {name: churn, data_type: label}

models:
  - name: stg_energy_powerco__customers
    description: One row for each client.
