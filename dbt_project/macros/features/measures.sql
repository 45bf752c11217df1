{#
  Measures as the SQL needs them: {name, function, argument, filter}. A split's part also has the name of its `split`,
  the measure that it is a part `of`, and `parts`, which is SQL that tells all the parts apart.
#}
{% macro parse_measures(measures, splits={}) %}
    {% set parsed = {} %}
    {% for name, expression in measures.items() %}
        {% set call = lookback.parse_call(expression, ['sum', 'count', 'count_if', 'count_once']) %}
        {% if not call or modules.re.match('(?i)\\s*sum\\s*\\(\\s*distinct\\b', expression) %}
            {{ exceptions.raise_compiler_error(
                "The measure " ~ name ~ " must add up over periods: one sum, count, count_if or count_once, not "
                ~ expression ~ ". Declare any other aggregate under statistics, and a quotient under ratios."
            ) }}
        {% endif %}
        {% set distinct = modules.re.fullmatch('(?is)\\s*distinct\\b(.*)', call.argument) if call.function == 'count' %}
        {% if distinct %}{% do call.update(function='count_distinct', argument=distinct[1] | trim) %}{% endif %}
        {% do parsed.update({name: dict(call, name=name, of=name)}) %}
    {% endfor %}

    {% set all = parsed.values() | list %}
    {% for prefix, split in splits.items() %}
        {% do lookback.require_measures([split['measure']], measures, 'The split ' ~ prefix) %}
        {% set conditions = lookback.split_conditions(split) %}
        {% set parts %}case{% for _, condition in conditions %} when {{ condition }} then {{ loop.index }}{% endfor %} end{% endset %}
        {% for suffix, condition in conditions %}
            {% set whole = parsed[split['measure']] %}
            {% set filter = '(' ~ whole.filter ~ ') and ' ~ condition if whole.filter else condition %}
            {% do all.append(dict(whole, name=prefix ~ '_' ~ suffix, filter=filter, split=prefix, parts=parts)) %}
        {% endfor %}
    {% endfor %}
    {{ return(all) }}
{% endmacro %}


{# `function(argument) [filter (where condition)]` as {function, argument, filter}, or none if it is anything else. #}
{% macro parse_call(expression, functions) %}
    {% set filtered = modules.re.fullmatch('(?is)(.*\\))\\s*filter\\s*\\(\\s*where\\b(.*)\\)\\s*', expression) %}
    {% set call = modules.re.fullmatch('(?is)\\s*(\\w+)\\s*\\((.*)\\)\\s*', filtered[1] if filtered else expression) %}
    {% if call and call[1] | lower in functions and lookback.is_balanced(call[2]) and lookback.is_balanced(filtered[2] if filtered else '') %}
        {{ return({'function': call[1] | lower, 'argument': call[2], 'filter': filtered[2] | trim if filtered else none}) }}
    {% endif %}
    {{ return(none) }}
{% endmacro %}


{# The columns follow the declared values, never the day's data: a new or missing value lands in `other`. #}
{% macro split_conditions(split) %}
    {% set conditions = [] %}
    {% set literals = [] %}
    {% if split['values'] | length > 200 %}
        {{ exceptions.raise_compiler_error("A split has at most 200 values. Group those of " ~ split['by'] ~ " in the staging model.") }}
    {% endif %}
    {% set category = 'cast(' ~ adapter.quote(split['by']) ~ ' as string)' %}
    {% for key in split['values'] %}
        {% set suffix = modules.re.sub('[^a-z0-9]+', '_', key | string | lower).strip('_') %}
        {% if suffix != 'other' %}
            {% do literals.append(lookback.text_literal(split['values'][key] if split['values'] is mapping else key)) %}
            {% do conditions.append((suffix, category ~ ' = ' ~ literals[-1])) %}
        {% endif %}
    {% endfor %}
    {% set rest = '(' ~ category ~ ' in (' ~ literals | join(', ') ~ ')) is not true' if literals else 'true' %}
    {{ return(conditions + [('other', rest)]) }}
{% endmacro %}


{# Spark would expand ${name} inside a string, so the dollar is escaped too. #}
{% macro text_literal(text) -%}
    '{{ text | string | replace('\\', '\\\\') | replace("'", "\\'") | replace('$', '\\u0024') }}'
{%- endmacro %}


{# False for the inside of `sum(a) - sum(b)`, which only looks like one call. #}
{% macro is_balanced(sql) %}
    {% set depth = namespace(now=0, least=0) %}
    {% for bracket in modules.re.sub("'(?:\\\\.|[^'\\\\])*'|`[^`]*`|[^()]", '', sql) %}
        {% set depth.now = depth.now + (1 if bracket == '(' else -1) %}
        {% set depth.least = [depth.least, depth.now] | min %}
    {% endfor %}
    {{ return(depth.now == 0 and depth.least == 0) }}
{% endmacro %}


{# The arguments of a call, from the text between its brackets. #}
{% macro split_arguments(sql) %}
    {% set arguments = [''] %}
    {% for piece in modules.re.findall("'(?:\\\\.|[^'\\\\])*'|`[^`]*`|,|[^,'`]+", sql) %}
        {% if piece == ',' and lookback.is_balanced(arguments[-1]) %}
            {% do arguments.append('') %}
        {% else %}
            {% do arguments.append(arguments.pop() ~ piece) %}
        {% endif %}
    {% endfor %}
    {{ return(arguments | map('trim') | list) }}
{% endmacro %}


{# These measures, where the name of a split stands for all its parts. #}
{% macro with_parts(names, measures, user) %}
    {% set known = measures | map(attribute='name') | list + measures | selectattr('split') | map(attribute='split') | list %}
    {% do lookback.require_measures(names, known, user) %}
    {% set chosen = [] %}
    {% for measure in measures if measure.name in names or measure.split in names %}{% do chosen.append(measure.name) %}{% endfor %}
    {{ return(chosen) }}
{% endmacro %}


{% macro require_measures(names, known, user) %}
    {% for name in names if name not in known %}
        {{ exceptions.raise_compiler_error(
            user ~ " uses " ~ name ~ ", which is not among the measures: " ~ known | join(', ')
        ) }}
    {% endfor %}
{% endmacro %}
