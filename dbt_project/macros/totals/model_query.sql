{#
  A model's whole query, from its events to its rows. `formulas` is its end, which reads `looked_up`, `asked` and `totals`.

  If a model is this query and nothing else, the `table` materialization stores only the totals, and makes the rest a view.
#}
{% macro model_query(totals, edges, formulas, meta) -%}
{%- set timeline = totals.timeline -%}
{#- For a model with SQL around the call. Dictionaries of amounts are slow to build, and Zstandard saves as many bytes. -#}
{%- do config(
    materialized='table', file_format='parquet', partition_by='stamp_month', meta=meta,
    options={
        'compression': 'zstd', 'parquet.compression.codec.zstd.level': '1',
        'parquet.enable.dictionary': 'false', 'parquet.size.statistics.enabled': 'false',
    },
) -%}

{%- if execute -%}
    {%- set as_of = '(select as_of from complete)' -%}
    {%- set asked, lookups = lookback.every_row(timeline), lookback.lookups(totals, edges) -%}
    {%- set steps = [
        'complete as (select ' ~ timeline.as_of ~ ' as as_of)',
        lookback.running_totals(totals, as_of),
        lookback.calendar(timeline, edges, '(select min(__day) from events)', as_of),
        asked, lookups, formulas | trim,
    ] | join(',\n\n') -%}
    {%- if adapter.lookback is defined -%}
        {%- do adapter.lookback.declare(model.unique_id, steps, {
            'totals': totals, 'edges': edges, 'asked': asked, 'lookups': lookups, 'formulas': formulas | trim,
        }) -%}
    {%- endif -%}
with {{ steps }}
{% endif -%}
{%- endmacro %}
