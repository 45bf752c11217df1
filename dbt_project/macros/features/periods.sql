{# Periods are numbered, so that windows are plain subtraction. Weeks run Sunday to Saturday. #}

{% macro period_of(day, grain) -%}
    {%- if grain == 'day' -%} unix_date({{ day }})
    {%- elif grain == 'week' -%} cast(floor((unix_date({{ day }}) + 4) / 7) as int)
    {%- elif grain == 'month' -%} (year({{ day }}) * 12 + month({{ day }}) - 1)
    {%- else -%} {{ exceptions.raise_compiler_error("grain must be 'day', 'week' or 'month', not " ~ grain) }}
    {%- endif -%}
{%- endmacro %}


{% macro period_start(period, grain) -%}
    {%- if grain == 'day' -%} date_from_unix_date({{ period }})
    {%- elif grain == 'week' -%} date_from_unix_date(({{ period }}) * 7 - 4)
    {%- else -%} add_months(date '2000-01-01', {{ period }} - 24000)
    {%- endif -%}
{%- endmacro %}


{% macro period_last_day(period, grain) -%}
    date_sub({{ lookback.period_start(period ~ ' + 1', grain) }}, 1)
{%- endmacro %}


{# The first day for which the data is not complete. #}
{% macro as_of_date(events, time) -%}
    {%- set as_of = var('as_of', none) -%}
    {%- if as_of is none -%}
        (select date_add(to_date(max({{ adapter.quote(time) }})), 1) from {{ events }})
    {%- elif modules.re.fullmatch('\\d{4}-\\d\\d-\\d\\d', as_of | string) -%}
        date '{{ as_of }}'
    {%- else -%}
        {{ exceptions.raise_compiler_error("The var as_of must be a date such as 2020-12-06, not " ~ as_of) }}
    {%- endif -%}
{%- endmacro %}


{% macro checked_spans(spans, what) %}
    {% for span in spans if span is not integer or span < 1 %}
        {{ exceptions.raise_compiler_error(what ~ " are whole numbers of periods, 1 or more, not " ~ span) }}
    {% endfor %}
    {{ return(spans | unique | sort) }}
{% endmacro %}
