"""An edit to a chart fails a fixture and a diff if it changes a grant in any setting, and not otherwise."""

import textwrap

import pytest

from rbacgen.api import Options, compare
from tests.support.charts import RBAC, chart, role, rule
from tests.support.git import commit

pytestmark = [pytest.mark.conformance, pytest.mark.usefixtures("helm3")]

BOUND = (
    RBAC
    + "kind: KIND\nmetadata: {name: b}\nsubjects: [{kind: User, name: ann}]\n"
    + "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: r}\n"
)
NARROW, WIDE = (BOUND.replace("KIND", kind) for kind in ("RoleBinding", "ClusterRoleBinding"))
FILES = {"files/lite.yml": rule("pods"), "files/full.yml": rule("secrets"), "files/wide.yml": WIDE}
VALUES = {
    "watch": [],
    "mode": "lite",
    "tins": ["jars"],
    "secret": "own",
    "extra": [],
    "vault": "",
    "map": {"a": 1},
    "on": False,
}

TO = "rbac.authorization.k8s.io/aggregate-to-"
AGGREGATED = f"{RBAC}kind: ClusterRole\nmetadata:\n  name: s\nLABELS\nrules:{rule('secrets')}"
DEFINITION = (
    "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.a.io}\n"
)


def rules(body):
    return role("s", body)


def verbs(action):
    return rules("- apiGroups: [a]\n  resources: [b]\n  verbs: {{ " + action + " }}")


def named(otherwise):
    return rules(
        "- apiGroups: ['']\n  resources: [secrets]\n  verbs: [get]\n"
        f"{{{{ if .Values.secret }}}}\n  resourceNames: [{{{{ .Values.secret }}}}]\n{otherwise}{{{{ end }}}}"
    )


def helped(test):
    return (
        rules('{{ if include "on" . }}<secrets>{{ end }}')
        + '{{ define "on" }}{{ if '
        + test
        + " }}x{{ end }}{{ end }}"
    )


GRANTING = {
    "kind": [f"{{{{ range .Values.watch }}}}\n---\n{each}{{{{ end }}}}" for each in (NARROW, WIDE)],
    "condition": ["{{ if not .Values.watch }}\n" + WIDE + "{{ end }}", WIDE],
    "document in a file": ["", '{{ if eq .Values.mode "full" }}{{ .Files.Get "files/wide.yml" }}{{ end }}'],
    "file by name": [
        rules('{{ .Files.Get "files/lite.yml" }}'),
        rules('{{ .Files.Get (printf "files/%s.yml" .Values.mode) }}'),
    ],
    "role by a word": [
        WIDE,
        WIDE.replace("name: r}", 'name: {{ ternary "edit" "r" (eq .Values.mode "full") }}}'),
    ],
    "ternary": [verbs('"[get]"'), verbs('ternary "[get, delete]" "[get]" (eq .Values.mode "full")')],
    "variable": [
        verbs('"[get]"'),
        '{{ $v := list "get" }}{{ if .Values.watch }}{{ $v = append $v "delete" }}{{ end }}\n'
        + verbs("toJson $v"),
    ],
    "names become optional": [named("{{ else }}\n  resourceNames: [none]\n"), named("")],
    "helper": [helped('eq .Values.mode "gold"'), helped('has .Values.mode (list "gold" "silver")')],
    "out of a condition": [rules("{{ if .Values.secret }}<nodes>{{ end }}"), rules("<nodes>")],
    "item": [
        rules(f'{{{{ if has "{each}" .Values.tins }}}}<nodes>{{{{ end }}}}') for each in ("jars", "cans")
    ],
    "a word for a boolean": [
        rules("<pods>"),
        rules('{{ if eq (toString .Values.on) "auto" }}<secrets>{{ end }}<pods>'),
    ],
    "a third item": [
        rules("<pods>"),
        rules("<pods>{{ range $i, $_ := .Values.watch }}{{ if gt $i 1 }}<secrets>{{ end }}{{ end }}"),
    ],
    "a count of items": [
        rules("<pods>"),
        rules(
            "<pods>{{ $n := 0 }}{{ range .Values.watch }}{{ $n = add1 $n }}{{ end }}"
            "{{ if gt $n 1 }}<secrets>{{ end }}"
        ),
    ],
    "a number with no default": [
        rules("<pods>"),
        rules("<pods>{{ range until (int .Values.size) }}<secrets>{{ end }}"),
    ],
    "a key of a copied map": [
        rules("<pods>"),
        rules("<pods>{{ if (tpl (toYaml .Values.map) . | fromYaml).vault }}<secrets>{{ end }}"),
    ],
    "labels under a condition": [
        AGGREGATED.replace("LABELS", each)
        for each in (
            "",
            "{{ if .Values.on }}\n  labels:\n    " + TO + "view: 'true'\n{{ end }}",
        )
    ],
    "a label's key": [
        AGGREGATED.replace("LABELS", "  labels:\n    a: b\n" + each)
        for each in (
            "",
            "{{ range .Values.watch }}\n    " + TO + "{{ . }}: 'true'\n{{ end }}",
        )
    ],
    "a subject's namespace": [
        WIDE.replace("User, name: ann", f"ServiceAccount, name: a, namespace: {each}")
        for each in ("own", "{{ .Values.secret }}")
    ],
    "indented after a definition": [
        DEFINITION,
        DEFINITION + "{{ if .Values.on }}\n---\n" + textwrap.indent(WIDE, "  ") + "{{ end }}",
    ],
    "beside an item that is required": [
        rules("<pods>"),
        rules(
            "<pods>{{ $ok := false }}{{ range .Values.watch }}"
            "{{ if .main }}{{ $ok = true }}{{ else }}<secrets>"
            '{{ end }}{{ end }}{{ if and .Values.watch (not $ok) }}{{ fail "no" }}{{ end }}'
        ),
    ],
    "a pod gets its token": [
        WIDE.replace("User, name: ann", "ServiceAccount, name: default, namespace: default")
        + "---\napiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - name: c\n"
        + f"  automountServiceAccountToken: {each}\n"
        for each in ("false", "{{ .Values.on }}")
    ],
    "in one namespace": [
        rules("<pods>"),
        rules('<pods>{{ if eq .Release.Namespace "kube-system" }}<secrets>{{ end }}'),
    ],
    "upgrade": [rules("<pods>"), rules("<pods>{{ if .Release.IsUpgrade }}<secrets>{{ end }}")],
    "lookup": [rules("<pods>"), rules('<pods>{{ if lookup "v1" "Pod" "a" "b" }}<secrets>{{ end }}')],
    "passed through": [rules("<pods>"), rules("<pods>{{ with .Values.extra }}{{ toYaml . }}{{ end }}")],
    "after the user's rules": [
        rules(f"<pods>{{{{ with .Values.extra }}}}{{{{ toYaml . }}}}{each}{{{{ end }}}}")
        for each in ("", "<secrets>")
    ],
    "not worked out": [
        rules(f'<pods>{{{{ if .Values.vault }}}}<{{{{ swapcase "{each}" }}}}>{{{{ end }}}}') for each in "AB"
    ],
}
HARMLESS = {
    "trimming": [
        rules("{{ if .Values.vault }}<a>{{ end }}"),
        "# Moved.\n" + rules("{{- if  .Values.vault }}<a>{{ end }}"),
    ],
    "same test": [
        rules(f"{{{{ if {each} }}}}<a>{{{{ end }}}}")
        for each in (".Values.watch", "gt (len .Values.watch) 0")
    ],
    "not worked out": [GRANTING["not worked out"][0], "\n\n" + GRANTING["not worked out"][0]],
}


@pytest.fixture
def outcomes(project, run):
    """The exit codes of `check` and `diff`, after the chart has changed."""

    def outcomes(old, new, *, values=(), **metadata):
        def files(folder, text, values, **metadata):
            templates = {"r.yaml": role("r", "<pods>"), "more.yaml": text}
            return chart(templates, VALUES | dict(values), folder, FILES, name="app", **metadata)

        project.write(files("old", old, ()) | files("new", old, ()) | {"rbacgen.toml": 'source = "helm:new"'})
        assert run("check", "--update").exit_code == 0
        project.write(files("new", new, values, **metadata))
        return run("check").exit_code, run("diff", "helm:old", "helm:new", "--fail-on=granted").exit_code

    return outcomes


@pytest.mark.parametrize("edit", GRANTING)
def test_a_grant_that_only_other_values_show_fails(outcomes, edit):
    assert outcomes(*GRANTING[edit]) == (1, 1)


@pytest.mark.parametrize("edit", HARMLESS)
def test_an_edit_that_grants_the_same_passes(outcomes, edit):
    assert outcomes(*HARMLESS[edit]) == (0, 0)


def test_a_new_version_passes(outcomes):
    text = role("s, labels: {helm.sh/chart: 'app-{{ .Chart.Version }}'}", "<pods>")
    assert outcomes(text, text, version="2.0.0") == (0, 0)


def test_a_new_default_for_what_was_not_worked_out_fails(outcomes):
    text = rules("<{{ swapcase .Values.secret }}>")
    assert outcomes(text, text, values={"secret": "SECRETS"}) == (1, 1)


def test_a_suffix_compares_one_setting(project):
    for folder, text in zip(("old", "new"), GRANTING["upgrade"], strict=True):
        project.write(chart({"r.yaml": text}, {}, folder))
    assert not compare("helm:old@default", "helm:new@default").fails(["any"])


def test_a_revision_is_rendered_with_its_own_values_file(project):
    project.write(
        chart({"r.yaml": role("r", "<pods>{{ if .Values.admin }}<secrets>{{ end }}")}, "admin: false")
    )
    project.write({"prod.yaml": "admin: false"})
    commit()
    project.write({"prod.yaml": "admin: true", "new.yaml": "admin: true"})
    for file, differs in (("prod.yaml", True), ("new.yaml", False)):
        difference = compare("git:HEAD:helm:chart", "helm:chart", options=Options(values=(file,)))
        assert difference.fails(["granted"]) == differs


def test_a_gate_that_comes_with_the_change_applies_to_the_revision_too(project):
    def write(body, configuration):
        files = chart({"r.yaml": role("r", "<pods>{{ if .Values.watch }}" + body + "{{ end }}")}, "watch: []")
        project.write(files | {"rbacgen.toml": f'source = "helm:chart"\n{configuration}'})

    write("<nodes>", "")
    commit()
    for body, differs in (("<nodes>", False), ("<nodes><secrets>", True)):
        write(body, '[helm.gates]\nScoped.watch = ["a"]')
        assert compare("git:HEAD:helm:chart", "helm:chart").fails(["any"]) == differs
