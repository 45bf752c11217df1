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


{% macro days_in_window(span, grain) -%}
    {%- if grain == 'month' -%} datediff(date_add(period_end, 1), add_months(date_add(period_end, 1), -{{ span }}))
    {%- else -%} {{ span * (7 if grain == 'week' else 1) }}
    {%- endif -%}
{%- endmacro %}


{% macro day_of(instant, timezone) -%}
    to_date({{ 'from_utc_timestamp(' ~ instant ~ ', ' ~ lookback.text_literal(timezone) ~ ')' if timezone else instant }})
{%- endmacro %}


{# The instant at which the day `period_end` is over. #}
{% macro stamp(timezone) -%}
    {%- set midnight = 'cast(date_add(period_end, 1) as timestamp)' -%}
    {{ 'to_utc_timestamp(' ~ midnight ~ ', ' ~ lookback.text_literal(timezone) ~ ')' if timezone else midnight }}
{%- endmacro %}


{% macro stamp_month(timezone) -%}
    left(cast(to_date({{ lookback.stamp(timezone) }}) as string), 7)
{%- endmacro %}


{# The first day for which the data is not complete. Events that are no source of the workspace count through their last. #}
{% macro as_of_date(events, time, timezone=none) -%}
    {%- set last_day = lookback.day_of('max(' ~ adapter.quote(time) ~ ')', timezone) -%}
    {{ lookback.complete_before(events, timezone) or '(select date_add(' ~ last_day ~ ', 1) from ' ~ events ~ ')' }}
{%- endmacro %}


{% macro given_as_of() -%}
    {%- set as_of = var('as_of', none) -%}
    {%- if as_of is none -%}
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
