version: 2

models:
  - name: stg_fashion__sales
    description: One row for each unit sold. An article's id gets back the leading zero that a spreadsheet drops.
  - name: stg_fashion__articles
    description: One row for each article. Its codes are categories, so they stay text.
    data_tests:
      - primary_key: {arguments: {columns: [article_id]}}

  - name: fashion_product_weeks
    description: One row for each article and closed week since its first sale. A repair looks one week ahead.
  - name: fashion_product_curves
    description: One row for each article with a visible launch and 26 closed weeks. Never a feature view.
  - name: fashion_product_features
    description: One row for each article with a visible launch, stamped as its decision week closes.
    data_tests:
      - primary_key: {arguments: {columns: [article_id]}}
  - name: fashion_profile
    description: One row for each column of each loaded file, with its missing and distinct values.

unit_tests:
  - name: fashion_weeks_have_no_gaps_and_repair_stockouts
    model: fashion_product_weeks
    overrides:
      vars: {as_of: "2020-02-02"}
    given:
      - input: ref('stg_fashion__sales')
        format: sql
        rows: |
          select '01' as article_id, cast(id % 2 as string) as customer_id, '1' as channel,
            if(id < 6, timestamp '2020-01-06', timestamp '2020-01-20') as sold_at
          from range(10)
    expect:
      rows:
        - {age: 0, sales: 6, buyers: 2, is_stockout: false, repaired_sales: 6, launch_is_visible: false}
        - {age: 1, sales: 0, buyers: 0, is_stockout: true, repaired_sales: 5, launch_is_visible: false}
        - {age: 2, sales: 4, buyers: 2, is_stockout: false, repaired_sales: 4, launch_is_visible: false}
        - {age: 3, sales: 0, buyers: 0, is_stockout: false, repaired_sales: 0, launch_is_visible: false}
