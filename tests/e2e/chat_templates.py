"""Templates that each run into one fault of the runtimes, in many ways, and chats for them."""


def tool(name, **properties):
    parameters = {"type": "object", "properties": properties, "required": []}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


TOOLS = [
    tool("tide", userId={"default": None}, user_name={"description": 'It\'s "Höhe"\n', "max": 0.5}),
    tool("now"),
]
CALL = {"type": "function", "function": {"name": "tide", "arguments": {"port": "Å", "days": 2}}}
QUESTION = {"role": "user", "content": " Grüße,  a b\nc /fast "}
CHATS = [
    ([QUESTION], None),
    ([{"role": "system", "content": "Be kind."}, QUESTION], TOOLS),
    (
        [
            QUESTION,
            {"role": "assistant", "content": "<plan>é</plan>yes", "tool_calls": [CALL]},
            {"role": "tool", "content": "2 m"},
            {"role": "user", "content": ""},
        ],
        TOOLS,
    ),
]


def printing(expressions):
    """Prints each expression for each message `m`, whose content is `s`."""
    cases = "".join(f"[{{{{ {each.strip()} }}}}]" for each in expressions.split(";"))
    return "{% for m in messages %}{% set s = m.content %}" + cases + "{% endfor %}"


TEMPLATES = {
    "white space": "{% for m in messages %}\n  {% if m.role %}\n\n  {{ m.content }}\n  {# why #}\n"
    "  {%+ endif +%}\n{% endfor -%}\n  {% raw %}{{ a }} {% endraw %}\nend\n\n",
    "syntax": printing(r"""'\u00e9\x41\d\101' 'b'; 1 < 2 < 3; [1, 2,]|join; {'a': 1,}.a; 'a' in ('a',);
        messages.0.role; dict(a=1).a; 1e-2 < 1_000""")
    + "{% set a, b = 1, 2 %}{% set n = namespace() %}{% set n.a %} x {% endset %}"
    "{% set c | trim %} y {% endset %}{% filter upper %}{{ n.a ~ c ~ b }}{% endfilter %}"
    "{% for (k, v) in [[1, 2]] %}{{ k + v }}{% endfor %}",
    "precedence": printing("""m.role ~ 1 == 'user1'; m.role ~ 'x' if m.role ~ '' and false else 'y';
        (2 * 3)|string; range(2)[0]; messages|length * 2; 2 * messages|length; m is mapping == true"""),
    "substring": printing("""'</plan>' in s; 'b' not in s; m.role in 'user tool'; s in s;
        'role' not in m; 'x' in m.missing; s.split('</plan>')[-1] if '</plan>' in s else s"""),
    "undefined": printing("""x is none; x is undefined; m.x is none; m.x == none; m.x != none;
        {'a': none}.a is defined; {'a': none}.a is none; m.get('x') is none; m.x is iterable;
        m.x|length; m.x|default('d'); {'a': none}.a|default('d') is none; s|default('d', true); x|d;
        tools is defined; tools is none; documents is none; not strftime_now is defined""")
    + "{% macro tell(v, w=none) %}{{ v is none }}{{ v is defined }}{{ w is none }}{% endmacro %}"
    "{{ tell(none) }}{{ tell(messages[0].x, 1) }}{% for m in messages %}"
    "{% set v = none if m.role == 'user' else m.x %}{{ v is none }}{{ v is defined }}{% endfor %}"
    "{% if late is not defined %}{% set late = none %}{% endif %}{{ late is none }}",
    "truth": printing("""1 if {} else 2; s and 'full'; {} or 1; not {}; 1 is true; x is false;
        false is false; s in ['', none]; 0 not in [0]""")
    + "{% for t in tools or [] if t.function.parameters.properties %}{{ t.function.name }}{% endfor %}",
    "printing": printing("""m.x ~ 'a'; m.x|string; m.x|trim + 'a'; none; m.get('x'); 1.5 ~ ''; tools|string;
        tools; (tools or [1])[0]|string; (tools or [{}])[0].function; true|lower; 1|trim; "<'"|e; '<' + '<'|safe + s"""),
    "tojson": printing("""tools|tojson; tools|tojson(indent=2); tools|tojson(ensure_ascii=False);
        tools|tojson(separators=(',', ':'), sort_keys=true); m|tojson(indent='\\t')"""),
    "index": printing("""s|length; s[0]; s[-1]; s[3]; s[99]; s[:4]; s[-3:]; s[2:-2]; s[50:60]; s[-99:2];
        messages[:2]|length; messages[-2:]|length; messages[loop.index0 + 1] is defined;
        messages[-2] is defined; s.split('/')[1]; s[:s|length - 1]; s[0] is defined and s[0].x"""),
    "division": printing("3 / 2; (loop.index0 - 1) % 2; -3 // 2"),
    "missing test": printing("""s is sequence; m is sequence; loop.index is odd; loop.index is even;
        6 is divisibleby 3; m.role is in ['user']; m.role is equalto('user'); 1 is ne 2; 1 is lt 2;
        false is sameas false; m.role is not eq 'user'"""),
    "missing method": printing("""s.replace('/fast', '').rstrip(); s.replace(' ', '_', 2); s.split();
        s.split(' ', 1); s.split(' ', maxsplit=9); s.rsplit(' ', 2); s.splitlines(); s.find('b');
        s.rfind(' '); s.partition(',')[2]; s.rpartition(' ')[0]; s.removeprefix(' Gr'); s.count(' ');
        s.removesuffix('yes'); s.startswith(('<', ' ')); s.endswith(('x', 'm')); '-'.join(m.keys());
        m.role.upper(); 'AB'.lower(); 'aB'.capitalize(); 'aB_c üd'[:4].title(); loop.cycle(1, 2); {'a': 1}.values()|list"""),
    "missing filter": printing("""s|replace('a', 'b'); s|trim(' G'); m.role|upper; m.role|capitalize;
        'a b'|title; ['a', 'b']|map('upper')|list; 'a\\n\\nb'|indent; s|indent(2, first=true); -1|abs;
        (messages|first).role; m.role|first; m.role|last; [1, 2]|reverse|list; m|list; [2, 1, 3]|min;
        [2, 1, 3]|max; messages|selectattr('x')|first is defined; messages|join(',', attribute='role'); [0, 1, '', {}]|select|list;
        messages|selectattr('tool_calls')|list|length; messages|rejectattr('role', 'ne', 'user')|list|length;
        messages|selectattr('tool_calls', 'defined')|map(attribute='role')|list;
        messages|selectattr('role', 'in', ['tool', 'user'])|list|length;
        (tools or [])|map(attribute='function.name')|list; ['b', 'A', 'C']|sort(reverse=true);
        messages|sort(attribute='role')|map(attribute='role')|list;
        {'userId': 1, 'user_name': 2}|dictsort|map(attribute=0)|list"""),
    "loop scope": "{% set m = 'outer' %}{% for m in messages %}{{ seen }}{% set seen = m.role %}"
    "{% for m in [1] %}{{ m }}{% endfor %}{{ m.role }}{% endfor %}{{ m }}",
    "macro scope": "{% macro down(n, mark='.') %}{% set own = n %}{% if n %}{{ down(n - 1, mark='!') }}"
    "{% endif %}{{ own }}{{ mark }}{% endmacro %}{% macro maybe(a) %}[{{ a }}]{% endmacro %}"
    "{% set n = 7 %}{{ down(2) }}{{ n }}{{ own }}{{ maybe(1) }}{{ maybe() }}",
    "reserved name": "{% set items = messages %}{% set length = 1 %}{{ items|length + length }}",
    "globals": "{% if tools is not none %}tools{% endif %}{{ unk_token }}{{ documents is defined }}",
    "tool schema": "{% for each in tools or [] %}{{ each['function']['name'] }}{% endfor %}.",
}
