/* {{ title }}, written by Forsooth.
 * Deadlock and assertions:  spin -a FILE && cc -O2 -DNOCLAIM -o pan pan.c && ./pan -m1000000
 * An ltl block:             spin -a FILE && cc -O2 -o pan pan.c && ./pan -m1000000 -a -N NAME
 */
{% if !mtype.is_empty() %}
mtype = { {{ mtype.join(", ") }} };
{% endif %}
{%- for (name, number, description) in locations %}
#define {{ name }} {{ number }} /* {{ description }} */
{%- endfor %}
{% for declaration in globals %}
{{ declaration }}
{%- endfor %}
{%- if initial.is_some() %}
bool started = false, rejected = false;
{%- endif %}
{%- if !observed.is_empty() %}
bool observed[{{ observed.len() }}];

#define observe()
{%- for condition in observed %} \
    observed[{{ loop.index0 }}] = {{ condition }}{% if !loop.last %};{% endif %}
{%- endfor %}
{%- endif %}
{% for process in processes %}
{% if initial.is_none() %}active {% endif %}proctype {{ process.name }}() {
{%- for local in process.locals %}
    {{ local }}
{%- endfor %}
    do
{%- for option in process.options %}
    :: {{ option.keyword }} { /* {{ option.description }} */
        {{ option.guard }} ->
{%- for line in option.lines %}
        {{ line }}
{%- endfor %}
    }
{%- else %}
    :: false /* it only moves together with others */
{%- endfor %}
    od
}
{% endfor %}
{%- if let Some(body) = initial %}
init {
{%- for local in body.locals %}
    {{ local }}
{%- endfor %}
    atomic {
{%- for line in body.lines %}
        {{ line }}
{%- endfor %}
{%- if !observed.is_empty() %}
        observe();
{%- endif %}
        started = true;
{%- for process in processes %}
        run {{ process.name }}();
{%- endfor %}
init_done:
        skip
    }
}
{% endif %}
{%- for claim in claims %}
{%- match claim.statement %}
{%- when Ok(blocks) %}
/* {{ claim.source }} */
{%- for (name, formula) in blocks %}
ltl {{ name }} { {{ formula }} }
{%- endfor %}
{%- when Err(reason) %}
/* Left out, because {{ reason }}. {{ claim.source }} */
{%- endmatch %}
{% endfor %}
