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


{#
  The number of the period that holds a day, where periods begin `phase` days after a Sunday or the first of a month.
  A month that is too short for that begins on its last day. Days are numbered from 1970-01-01.
#}
{% macro shifted_period(day, grain, phase) -%}
    {%- set date = 'date_from_unix_date(' ~ day ~ ')' -%}
    {%- if grain == 'day' -%} {{ day }}
    {%- elif grain == 'week' -%} floor(({{ day }} + 4 - {{ phase }}) / 7)
    {%- else -%} (year({{ date }}) * 12 + month({{ date }}) - if(day({{ date }}) < least({{ phase }} + 1, day(last_day({{ date }}))), 1, 0))
    {%- endif -%}
{%- endmacro %}


{# The number of the day that is so many periods later, or earlier if they are negative. #}
{% macro periods_from(day, periods, grain) -%}
    {%- if periods == 0 -%} {{ day }}
    {%- elif grain == 'month' -%} unix_date(add_months(date_from_unix_date({{ day }}), {{ periods }}))
    {%- else -%} {{ day }} {{ '+' if periods > 0 else '-' }} {{ periods | abs * (7 if grain == 'week' else 1) }}
    {%- endif -%}
{%- endmacro %}


{% macro day_of(instant, timezone) -%}
    to_date({{ 'from_utc_timestamp(' ~ instant ~ ', ' ~ lookback.text_literal(timezone) ~ ')' if timezone else instant }})
{%- endmacro %}


{# The instant at which a date begins. #}
{% macro midnight(date, timezone) -%}
    {%- set local = 'cast(' ~ date ~ ' as timestamp)' -%}
    {{ 'to_utc_timestamp(' ~ local ~ ', ' ~ lookback.text_literal(timezone) ~ ')' if timezone else local }}
{%- endmacro %}


{# The instant at which the day `period_end` is over. #}
{% macro stamp(timezone) -%}
    {{ lookback.midnight('date_add(period_end, 1)', timezone) }}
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
