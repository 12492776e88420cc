-- {{ title }}, written by Forsooth.
-- rumur -o verifier.c FILE && cc -O2 -std=c11 -mcx16 -o verifier verifier.c -lpthread && ./verifier

type
    -- Rumur computes in the narrowest type that holds every range.
    integer: -2147483647..2147483647;
{%- for (name, members) in enumerations %}
    {{ name }}: enum { {{ members }} };
{%- endfor %}

var
{%- for variable in variables %}
    {{ variable }}
{%- endfor %}
{%- if ticks %}
    tick: boolean; -- Murphi takes a state for a deadlock if no step changes it.
{%- endif %}
{% for (name, guards) in ranks %}
function {{ name }}(): boolean;
begin
    return {{ guards.join("\n        | ") }};
end;
{% endfor %}
{%- macro open(rule) %}
{%- if !rule.choices.is_empty() %}
ruleset {{ rule.choices.join("; ") }} do
{%- endif %}
{%- endmacro %}
{%- macro body(rule) %}
{%- for local in rule.locals %}
var {{ local }}
{%- endfor %}
begin
{%- for line in rule.lines %}
    {{ line }}
{%- endfor %}
{%- endmacro %}
{{- open(start) }}
startstate
{{- body(start) }}
{%- if ticks %}
    tick := false;
{%- endif %}
end;{% if !start.choices.is_empty() %} end;{% endif %}
{% for rule in rules %}
{{- open(rule) }}
rule "{{ rule.name }}"
    {{ rule.guard }}
==>
{{- body(rule) }}
end;{% if !rule.choices.is_empty() %} end;{% endif %}
{% endfor %}
{%- for claim in claims %}
{%- match claim.statement %}
{%- when Ok(statement) %}
-- {{ claim.source }}
{{ statement }}
{%- when Err(reason) %}
-- Left out, because {{ reason }}. {{ claim.source }}
{%- endmatch %}
{% endfor %}
