"""Each way in which a template can read a value, through the real Helm 3 and 4."""

from pathlib import Path

import pytest

from rbacgen.api import load
from scripts.compare_chart import compare
from tests.support.charts import RBAC, chart, conditions, role, rule

pytestmark = pytest.mark.conformance

HELPERS = """
{{- define "on" }}{{ if .Values.helper.a }}yes{{ end }}{{ end }}
{{- define "says" }}{{ .Values.helper.b }}{{ end }}
{{- define "given" }}{{ if and .part.enabled .top.Values.passed.b }}true{{ end }}{{ end }}
{{- define "first" }}{{ if (index . 0).on }}x{{ end }}{{ end }}
{{- define "name.one" }}{{ ternary "x" "" .Values.computed }}{{ end }}
{{- define "options" }}{{ toYaml .Values.copied }}{{ end }}
{{- define "render" }}{{ if typeIs "string" .value }}{{ tpl .value .context }}
{{- else }}{{ tpl (.value | toYaml) .context }}{{ end }}{{ end }}
{{- define "mark" }}{{ $_ := set .Values.marked "seen" .Values.marked.source }}{{ end }}
"""
VALUES = """
helper: {a: false, b: false}
passed: {a: {enabled: false}, b: true}
listed: {"on": false}
computed: false
copied: {flag: false}
scope: {inner: {a: false}, b: false}
variable: {a: false, b: false, c: false}
parts: {alpha: {enabled: false}, beta: {enabled: true}}
flags: {gamma: false}
items: [{name: delta, enabled: false}]
text: '{{ if .Values.templated.a }}yes{{ end }}'
templated: {a: false, b: false, c: false}
objects:
- |
  {{- if .Values.templated.b }}
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: extra}
  rules: [{apiGroups: [""], resources: [extra], verbs: [get]}]
  {{- end }}
indexed: {a-b: false, dug: false, got: false, key: chosen, chosen: false}
empty: {}
nothing: null
merged: {base: {x: false}, over: {}}
marked: {source: false}
counted: {a: false, b: false}
stop: {a: false}
root: false
picked: {a: false, b: false}
odd: {"a.b": false}
unrelated: false
more: {a: false, b: false, c: false, d: false, e: false, f: false, g: false, h: false, i: false, j: false}
most: {a: false, b: false, c: false, d: false, e: false, f: false, g: false}
rules: [{apiGroups: [""], resources: ['{{ ternary "yes_" "no_" .Values.most.a }}'], verbs: [get]}]
mode: a
sources: [service]
kinds: []
watch: []
replicas: 1
extraRules: []
"""
CASES = {
    '{{ if include "on" . }}<helper>{{ end }}': {"helper": "helper.a"},
    '{{ if eq (include "says" .) "true" }}<printed>{{ end }}': {"printed": "helper.b"},
    '{{ if include "given" (dict "part" .Values.passed.a "top" $) }}<dict>{{ end }}': {
        "dict": "passed.a.enabled & passed.b"
    },
    '{{ if include "first" (list .Values.listed 1) }}<list>{{ end }}': {"list": "listed.on"},
    '{{ if include (printf "name.%s" "one") . }}<computed>{{ end }}': {"computed": "computed"},
    '{{ if (include "options" . | fromYaml).flag }}<copied>{{ end }}': {"copied": "copied.flag"},
    "{{ with .Values.scope }}{{ with .inner }}{{ if and .a (not $.Values.scope.b) }}<with>"
    "{{ end }}{{ end }}{{ end }}": {"with": "~scope.b & scope.inner.a"},
    "{{ $v := .Values.variable }}{{ $on := false }}{{ if $v.a }}{{ $on = true }}{{ else if $v.b }}"
    "{{ $on = $v.c }}{{ end }}{{ if $on }}<variable>{{ end }}": {
        "variable": "(variable.b & variable.c) | variable.a"
    },
    "{{ range $name, $part := .Values.parts }}{{ if $part.enabled }}<'{{ $name }}'>{{ end }}{{ end }}": {
        "alpha": "parts.alpha.enabled",
        "beta": "parts.beta.enabled",
    },
    "{{ range $name, $on := .Values.flags }}{{ if $on }}<'{{ $name }}'>{{ end }}{{ end }}": {
        "gamma": "flags.gamma"
    },
    "{{ range .Values.items }}{{ if .enabled }}<'{{ .name }}'>{{ end }}{{ end }}": {
        "delta": "items.0.enabled"
    },
    "{{ if tpl .Values.text . }}<tpl>{{ end }}": {
        "tpl": 'text & (templated.a | text != "{{ if .Values.templated.a }}yes{{ end }}")'
    },
    '{{ tpl (.Files.Get "files/rules.yaml") . }}': {"file": "templated.c"},
    '{{ if index .Values "indexed" "a-b" }}<index>{{ end }}': {"index": "indexed.a-b"},
    '{{ if dig "indexed" "dug" false .Values.AsMap }}<dig>{{ end }}': {"dig": "indexed.dug"},
    '{{ if get .Values.indexed "got" }}<get>{{ end }}': {"get": "indexed.got"},
    '{{ if index (dict "a" false "b" true) .Values.mode }}<key>{{ end }}': {"key": 'mode == "b"'},
    '{{ if eq .Values.mode "c" }}<equal>{{ end }}': {"equal": 'mode == "c"'},
    '{{ if and (eq .Values.mode "c") (eq .Values.mode "d") }}<never>{{ end }}': {},
    '{{ if has "crd" .Values.sources }}<has>{{ end }}': {"has": '"crd" in sources'},
    '{{ range .Values.kinds }}{{ if eq . "a" }}<item>{{ end }}{{ end }}': {"item": '"a" in kinds'},
    "{{ if not (empty .Values.watch) }}<filled_>{{ end }}": {"filled_": "watch"},
    "{{ if gt (int .Values.replicas) 1 }}<number>{{ end }}": {"number": "replicas > 1"},
    '{{ if .Capabilities.APIVersions.Has "a.io/v1" }}<api>{{ end }}': {"api": 'api("a.io/v1")'},
    '{{ if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}<since>{{ end }}': {
        "since": "since(1.30)"
    },
    '<{{ ternary "upgraded" "installed" .Release.IsUpgrade }}>': {
        "upgraded": "upgrade()",
        "installed": "~upgrade()",
    },
    "{{ with .Values.extraRules }}{{ toYaml . }}<after>{{ end }}": {"after": "extraRules"},
    "{{ if .Values.absent }}<absent>{{ end }}{{ if .Values.nothing }}<null_>{{ end }}": {
        "absent": "absent",
        "null_": "nothing",
    },
    "{{ if (.Values.no).such }}<nested>{{ end }}{{ if .Values.empty.enabled }}<inempty>{{ end }}": {
        "nested": "no.such",
        "inempty": "empty.enabled",
    },
    "{{ with .Values.optional }}{{ if .enabled }}<optional>{{ end }}{{ end }}": {
        "optional": "optional.enabled"
    },
    '{{ if ne (toString .Values.unless) "false" }}<unless>{{ end }}': {
        "unless": 'unless != "false" & unless != false'
    },
    '{{ if hasKey .Values.empty "key" }}{{ if not .Values.empty.key }}<isfalse>{{ end }}{{ end }}': {
        "isfalse": '"key" in empty & ~empty.key'
    },
    "{{ if (mergeOverwrite (deepCopy .Values.merged.base) .Values.merged.over).x }}<merge>{{ end }}": {
        "merge": 'merged.over.x | ("x" not in merged.over & merged.base.x)'
    },
    '{{ include "mark" . }}{{ if .Values.marked.seen }}<set>{{ end }}': {"set": "marked.source"},
    "{{ $n := list }}{{ range list .Values.counted.a .Values.counted.b }}"
    "{{ if . }}{{ $n = append $n 1 }}{{ end }}{{ end }}"
    "{{ if gt (len $n) 1 }}<count>{{ end }}": {"count": "counted.a & counted.b"},
    "{{ range list 1 }}{{ if $.Values.stop.a }}{{ break }}{{ end }}<break>{{ end }}": {"break": "~stop.a"},
    "{{ $top := . }}{{ range until 1 }}{{ if $top.Values.root }}<root>{{ end }}{{ end }}": {"root": "root"},
    '{{ if has true (values (pick .Values.picked "a")) }}<pick>{{ end }}': {"pick": "picked.a"},
    '{{ if index .Values.odd "a.b" }}<dotted>{{ end }}': {"dotted": 'odd["a.b"]'},
    '{{ if get (dict "true" "x") (toString .Values.more.a) }}<table>{{ end }}': {"table": "more.a"},
    '{{ if eq (printf "%t" .Values.more.b) "true" }}<verb>{{ end }}': {"verb": "more.b"},
    '{{ $_ := set $ "kept" .Values.more.c }}{{ if $.kept }}<context>{{ end }}': {"context": "more.c"},
    "{{ if (deepCopy .Values.more).d }}<deep>{{ end }}": {"deep": "more.d"},
    '{{ if include "says" (merge (dict "Values" (dict "helper" (dict "b" .Values.more.e))) (pick $ "Chart"))'
    ' | eq "true" }}<made>{{ end }}': {"made": "more.e"},
    '{{ block "inline" .Values.more }}{{ if .f }}<block>{{ end }}{{ end }}': {"block": "more.f"},
    "{{ with .Values.more.g }}{{ else with .Values.more.h }}<elsewith>{{ end }}": {
        "elsewith": "~more.g & more.h"
    },
    '{{ $d := dict }}{{ if .Values.more.i }}{{ $_ := set $d "k" 1 }}{{ end }}{{ if $d }}<filled>{{ end }}': {
        "filled": "more.i"
    },
    '{{ $d := dict "k" 1 }}{{ $e := $d }}{{ if .Values.more.j }}{{ $_ := unset $e "k" }}{{ end }}'
    '{{ if hasKey $d "k" }}<alias>{{ end }}': {"alias": "~more.j"},
    "{{ tpl (toYaml .Values.rules) . }}": {"yes_": "most.a", "no_": "~most.a"},
    '{{ range $p, $_ := .Files.Glob "globbed/*" }}{{ tpl ($.Files.Get $p) $ }}{{ end }}': {"glob": "most.d"},
    '{{ if tpl (print "{{ .Values.most" ".e | ternary 1 \\"\\" }}") . }}<built>{{ end }}': {
        "built": "most.e"
    },
    "{{ if compact (list .Values.most.f) }}<compact>{{ end }}": {"compact": "most.f"},
    '{{ $v := .Values }}{{ range splitList "." "most.g" }}{{ $v = index $v . }}{{ end }}'
    "{{ if $v }}<walked>{{ end }}": {"walked": "most.g"},
    "{{ if .Values.late.flag }}<late>{{ end }}": {"late": "early"},
}


def test_every_way_of_reading_a_value_gives_its_exact_condition(helm, project):
    templates = {f"role{at}.yaml": role(f"role{at}", body) for at, body in enumerate(CASES)}
    templates["_helpers.tpl"] = HELPERS
    templates["extra.yaml"] = (
        '{{ range .Values.objects }}\n---\n{{ include "render" (dict "value" . "context" $) }}{{ end }}'
    )
    # Helm renders this one first, and it changes the values for all the others.
    templates["zz.yaml"] = '{{ $_ := set .Values.late "flag" .Values.early }}'
    files = {"files/rules.yaml": "{{ if .Values.templated.c }}" + rule("file") + "{{ end }}"}
    files["globbed/a.yaml"] = "{{ if .Values.most.d }}" + rule("glob") + "{{ end }}"
    project.write(chart(templates, VALUES + "early: false\nlate: {}\n", files=files))

    source = load("helm:chart")
    expected = {resource: when for each in CASES.values() for resource, when in each.items()}
    found = {resource: when for resource, when in conditions(source).items() if "your-" not in resource}
    assert "templated.b" in found.pop("extra")
    assert (found, source.doubts) == (expected, ())
    assert not {"unrelated", "picked.b"} & {gate.name for gate in source.conditional.space.gates}


def test_a_value_is_followed_through_changes_and_through_template_text_from_anywhere(helm, project):
    cases = {
        "inner": '{{ $n := dict }}{{ $_ := merge (dict "n" $n) (dict "n" (dict "k" .Values.inner)) }}'
        "{{ if $n.k }}",
        "parsed": '{{ $d := fromYaml "m: {}" }}{{ $_ := set $d.m "k" .Values.parsed }}{{ if $d.m.k }}',
        "keyed": '{{ $_ := set .Values "key" "keyed" }}{{ if index .Values .Values.key }}',
        "filed": '{{ if tpl (.Files.Get "f.txt") . }}',
        "described": "{{ if tpl .Chart.Description . }}",
        "replaced": '{{ if tpl (replace "NAME" "replaced" "{{ if .Values.NAME }}y{{ end }}") . }}',
        "defined": '{{ if tpl "{{ define `z` }}{{ if .defined }}y{{ end }}{{ end }}'
        '{{ include `z` .Values }}" . }}',
        "noted": "{{ if .Values.copy }}",
    }
    text = "{{{{ if .Values.{} }}}}YES{{{{ end }}}}".format
    templates = {f"{name}.yaml": role(name, f"{code}<{name}>{{{{ end }}}}") for name, code in cases.items()}
    templates["z/NOTES.txt"] = '{{ $_ := set .Values "copy" .Values.noted }}'
    values = dict.fromkeys(cases, False) | {"key": "other", "copy": ""}
    project.write(chart(templates, values, files={"f.txt": text("filed")}, description=text("described")))
    source = load("helm:chart")
    assert (conditions(source), source.doubts) == ({name: name for name in cases}, ())


def test_subcharts_with_conditions_tags_aliases_and_globals(helm, project):
    inner = role(
        "'{{ .Chart.Name }}'",
        "<'{{ .Chart.Name }}'>{{ if .Values.more }}<'{{ .Chart.Name }}-more'>{{ end }}"
        "{{ if .Values.global.wide }}<'{{ .Chart.Name }}-wide'>{{ end }}",
    )
    dependencies = [
        {"name": "cache", "version": "1.0.0", "condition": "cache.enabled"},
        {"name": "cache", "version": "1.0.0", "alias": "second", "condition": "second.enabled,useSecond"},
        {"name": "tagged", "version": "1.0.0", "tags": ["extras"]},
        {"name": "library", "version": "1.0.0"},
    ]
    top = role("top", '{{ if include "lent" . }}<lent>{{ end }}{{ if .Values.tagged.more }}<peek>{{ end }}')
    values = {"cache": {"enabled": False}, "tagged": {"more": True}, "useSecond": True}
    values |= {"tags": {"extras": False}, "global": {"wide": False}}
    leaf = [{"name": "leaf", "version": "1.0.0", "condition": "leaf.enabled"}]
    project.write(chart({"top.yaml": top}, values, dependencies=dependencies))
    project.write(chart({"r.yaml": inner}, "more: false", "chart/charts/cache"))
    project.write(chart({"r.yaml": inner}, "more: true", "chart/charts/tagged", dependencies=leaf))
    project.write(chart({"r.yaml": inner}, "enabled: false", "chart/charts/tagged/charts/leaf"))
    lent = '{{ define "lent" }}{{ if .Values.lend }}x{{ end }}{{ end }}'
    project.write(chart({"_lent.tpl": lent}, "", "chart/charts/library", type="library"))

    result = compare(Path("chart"), 24)
    found = conditions(result.source)
    assert found["cache-more"] == "cache.enabled & cache.more"
    assert found["cache-wide"] == "cache.enabled & global.wide"
    assert found["leaf"] == "tagged.leaf.enabled & tags.extras"
    assert found["lent"] == "lend"
    assert "useSecond" in found["second"]
    assert (result.compared, result.differences, result.source.doubts) == (24, [], ())


def test_what_a_chart_refuses_is_no_setting(helm, project):
    body = "".join(f"{{{{ if .Values.{name} }}}}<{name}>{{{{ end }}}}" for name in "abcdef")
    schema = '{"not": {"required": ["e"], "properties": {"e": {"const": true}, "f": {"const": true}}}}'
    templates = {
        "role.yaml": role("app", body + '{{ if and .Values.a .Values.b }}{{ fail "not both" }}{{ end }}'),
        "NOTES.txt": '{{ if and .Values.c (not .Values.ready) }}{{ required "who?" .Values.who }}{{ end }}',
        "other.yaml": "{{ if and .Values.d .Values.a }}{{ .Values.missing.key }}{{ end }}",
    }
    values = dict.fromkeys([*"abcdef", "ready"], False)
    project.write(chart(templates, values, files={"values.schema.json": schema}))

    result = compare(Path("chart"), 16)
    space = result.source.conditional.space
    a, b, c, d, e, f = space.gates
    assert [space.possible(each) for each in (a & b, e & f)] == [False] * 2
    assert space.possible(a & c & e)
    assert space.possible(b & d & f)
    assert space.confirmed(c)[1][::2] == ({"c": True, "who": "your-who"}, "")
    assert (result.compared, result.differences, result.source.doubts) == (16, [], ())


def test_one_fail_for_many_checks_adds_no_idle_gates(helm, project):
    names = [f"v{number}" for number in range(10)]
    checks = "".join(
        f'{{{{ if and .Values.{one} .Values.{other} }}}}{{{{ $said = append $said "no" }}}}{{{{ end }}}}'
        for one, other in zip(["more", *names[::2]], ["ready", *names[1::2]], strict=True)
    )
    notes = "{{ $said := list }}" + checks + '{{ if $said }}{{ fail (join "," $said) }}{{ end }}'
    templates = {"NOTES.txt": notes, "a.yaml": role("app", "{{ if .Values.more }}<secrets>{{ end }}")}
    project.write(chart(templates, dict.fromkeys([*names, "more"], False) | {"ready": True}))

    source = load("helm:chart")
    assert [gate.name for gate in source.conditional.space.gates] == ["more"]
    assert (conditions(source), source.doubts) == ({"secrets": "more"}, ())


def test_a_template_with_many_options_is_exact(helm, project):
    names = [f"v{number:02}" for number in range(30)]
    body = "".join(f"{{{{ if .Values.{name} }}}}<{name}>{{{{ end }}}}" for name in names)
    body += "{{ if and .Values.v03 (not .Values.v11) .Values.v17 .Values.v20 .Values.v29 }}<five>{{ end }}"
    project.write(chart({"role.yaml": role("app", body)}, dict.fromkeys(names, False)))

    source = load("helm:chart")
    assert conditions(source) == {name: name for name in names} | {"five": "v03 & ~v11 & v17 & v20 & v29"}
    assert (source.conditional.space.exhaustive, source.doubts) == (True, ())


def test_the_documents_of_a_long_template_are_varied_apart_and_in_full(helm, project):
    def document(name):
        body = f"{{{{ if ne .Values.{name}.a .Values.{name}.b }}}}<{name}>{{{{ end }}}}"
        return f"{{{{- if and .Values.all .Values.{name}.enabled }}}}\n---\n{role(name, body)}{{{{ end }}}}"

    names = ["p", "q", "r", "s", "t"]
    text = (
        "".join(map(document, names))
        + '{{ if and .Values.p.a (not .Values.t.a) }}{{ $_ := fail "no" }}{{ end }}'
    )
    values = {name: {"enabled": True, "a": False, "b": False} for name in names}
    project.write(chart({"all.yaml": text}, values | {"all": True}))

    result = compare(Path("chart"), 16)
    space = result.source.conditional.space
    assert (len(space.gates), space.exhaustive) == (16, True)
    assert (result.compared, result.differences, result.source.doubts) == (16, [], ())


def test_subjects_verbs_metadata_and_the_role_of_a_binding_vary(helm, project):
    template = f"""\
{RBAC}kind: {{{{ ternary "ClusterRole" "Role" .Values.wide }}}}
metadata:
  name: app
  labels: {{{{ dict "tier" (toString .Values.label) | toJson }}}}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get {{{{- if .Values.list }}}}, list{{{{ end }}}}]
  {{{{- if .Values.named }}}}
  resourceNames: [own]
  {{{{- end }}}}
---
{RBAC}kind: RoleBinding
metadata: {{name: app}}
roleRef: {{kind: {{{{ ternary "ClusterRole" "Role" .Values.wide }}}}, name: app}}
subjects:
- {{kind: User, name: ann}}
{{{{- if .Values.bob }}}}
- {{kind: User, name: bob}}
{{{{- end }}}}
"""
    project.write(
        chart({"a.yaml": template}, dict.fromkeys(["wide", "label", "list", "named", "bob"], False))
    )
    result = compare(Path("chart"), 16)
    assert len(result.source.conditional.space.gates) == 5
    assert (result.compared, result.differences) == (16, [])
