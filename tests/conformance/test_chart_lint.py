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


PSP = "- {apiGroups: [policy], resources: [podsecuritypolicies], verbs: [use]}\n"
SELECTING = (
    f"{{{{ with .Values.label }}}}\n{RBAC}kind: ClusterRole\nmetadata: {{name: all}}\naggregationRule:\n"
    "  clusterRoleSelectors:\n  - matchLabels:\n      a: {{ . }}\n{{ end }}"
)
OWN_ROLE = {
    "role": "{{ if not .Values.role }}\n" + SOUND["role"] + "\n{{ end }}",
    "binding": BINDING.replace(
        "roleRef: {kind: ClusterRole, name: app}",
        "roleRef:\n  kind: ClusterRole\n{{ if .Values.role }}\n  name: {{ .Values.role }}\n{{ else }}\n"
        "  name: app\n{{ end }}",
    ),
}


def under(test, rule):
    return {"role": role("app", f"<pods>\n{{{{ if {test} }}}}\n{rule}{{{{ end }}}}")}


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        (under('semverCompare "<1.25-0" .Capabilities.KubeVersion.Version', PSP), []),
        (under('.Capabilities.APIVersions.Has "policy/v1beta1/PodSecurityPolicy"', PSP), []),
        (under('semverCompare ">=1.20-0" .Capabilities.KubeVersion.Version', PSP), ["not-served"]),
        (under('.Capabilities.APIVersions.Has "example.com/v1beta1"', PSP), ["not-served"]),
        (under(".Values.kind", '- {apiGroups: [""], resources: [{{ .Values.kind }}], verbs: [get]}\n'), []),
        (
            under(".Values.on", '- {apiGroups: [""], resources: [your-pods], verbs: [get]}\n'),
            ["unknown-resource"],
        ),
        (OWN_ROLE, []),
        ({"selecting": SELECTING}, []),
    ],
)
def test_what_the_cluster_or_the_user_decides_is_no_slip(project, run, templates, expected):
    write(project, templates)
    assert checks(run) == expected


def test_the_user_answers_for_hooks_that_values_annotate(project, run):
    def hooked(text, value):
        annotations = f"{{{{ with {value} }}}}\n  annotations:\n{{{{ toYaml . | indent 4 }}}}\n{{{{ end }}}}"
        return text.replace("{name: app}", f"\n  name: app\n{annotations}")

    templates = {
        "account.yaml": hooked(ACCOUNT, ".Values.annotations"),
        "pod.yaml": hooked(POD, ".Values.podAnnotations"),
    }
    hook = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-succeeded"}
    project.write(chart(templates, {"annotations": hook, "podAnnotations": dict(hook)}))
    assert checks(run) == []
    project.write(chart(templates, {"annotations": {}, "podAnnotations": hook}))
    assert checks(run) == ["hook-order"]


def test_an_option_may_decide_only_a_rule_and_a_subchart_need_not_use_a_global_one(project, run):
    templates = under(".Values.global.rbac.create", PSP.replace("podsecuritypolicies", "'*'"))
    project.write(chart({"role.yaml": templates["role"]}, {"global": {"rbac": {"create": True}}}))
    project.write({"chart/charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n"})
    assert "idle-option" not in checks(run)


def test_a_role_from_the_projects_other_chart_is_a_note(project, run):
    project.write(chart({"binding.yaml": BINDING, "account.yaml": ACCOUNT}, {}))
    other = chart({"role.yaml": role("app", "<pods>")}, {})
    project.write({f"operator/{name}": text for name, text in other.items()})
    run("init")
    assert (
        "note: RoleBinding/default/app: ClusterRole/app comes only with" in run("lint", "--show-notes").stdout
    )
    assert checks(run) == ["missing-role"]
