"""The bugs that charts ship. Each is a finding, and none keeps a chart from being put under test."""

import pytest

from tests.support.charts import RBAC, chart, role

pytestmark = [pytest.mark.conformance, pytest.mark.usefixtures("helm3")]

ACCOUNT = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: app}\n"
OPTIONAL_ACCOUNT = "{{ if .Values.serviceAccount.create }}\n" + ACCOUNT + "{{ end }}"
BINDING = (
    f"{RBAC}kind: RoleBinding\nmetadata: {{name: app}}\nroleRef: {{kind: ClusterRole, name: app}}\n"
    "subjects:\n- kind: ServiceAccount\n  name: app\n  namespace: {{ .Release.Namespace }}\n"
)
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: app}\n"
POD += "spec:\n  serviceAccountName: app\n  containers: [{name: c}]\n"
SOUND = {"account": OPTIONAL_ACCOUNT, "role": role("app", "<pods>"), "binding": BINDING, "pod": POD}
OPTIONS = "- apiGroups: [a.io]\n  verbs: [get]\n  resources:\n{{ if .Values.on }}\n  - a\n{{ end }}"
SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: app\n{{ if not .Values.on }}\n   a: b\n{{ end }}"
BUGS = [
    ("hook-order", {"pod": POD.replace("app}", "app, annotations: {helm.sh/hook: pre-install}}")}),
    ("wrong-account", {"pod": POD.replace("Name: app", 'Name: {{ ternary "app" "default" .Values.on }}')}),
    ("fixed-namespace", {"binding": BINDING.replace("{{ .Release.Namespace }}", "default")}),
    ("idle-option", {"account": ACCOUNT}),
    ("invalid-object", {"role": role("app", OPTIONS)}),
    ("invalid-object", {"service": SERVICE}),
]


def write(project, templates):
    files = {f"{name}.yaml": text for name, text in (SOUND | templates).items()}
    project.write(chart(files, {"serviceAccount": {"create": True}, "on": True}))


def checks(run):
    findings = run("lint", "helm:chart", "--format=json").json["findings"]
    return [each["check"] for each in findings if each["severity"] != "note"]


def test_a_sound_chart_has_none(project, run):
    write(project, {})
    assert checks(run) == []


@pytest.mark.parametrize(("check", "templates"), BUGS)
def test_a_bug_is_one_finding(project, run, check, templates):
    write(project, templates)
    assert checks(run) == [check]
    assert [run(each).exit_code for each in ("init", "check")] == [0, 0]


def test_a_label_that_varies_repeats_no_finding(project, run):
    write(
        project,
        {
            "role": role("app, labels: {tier: '{{ .Values.on }}'}", "<secrets>"),
            "binding": BINDING.replace("kind: RoleBinding", "kind: ClusterRoleBinding"),
        },
    )
    assert checks(run) == ["read-secrets"]
