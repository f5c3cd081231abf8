"""A program against a chart that Helm renders."""

import pytest

from tests.support.go import FIRST_LINE, module

pytestmark = pytest.mark.conformance

CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: op\nversion: 1.0.0\n",
    "chart/values.yaml": "rbac: {create: true}\nminimal: false\n",
    "chart/templates/all.yaml": """
        apiVersion: v1
        kind: Pod
        metadata: {name: op}
        spec: {serviceAccountName: op, containers: [{name: op, image: op}]}
        {{- if .Values.rbac.create }}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: op}
        rules:
        - {apiGroups: [""], resources: [pods], verbs: [list]}
        {{- if not .Values.minimal }}
        - {apiGroups: [""], resources: [pods], verbs: [watch]}
        {{- end }}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: op}
        roleRef: {kind: ClusterRole, name: op}
        subjects: [{kind: ServiceAccount, name: op, namespace: {{ .Release.Namespace }}}]
        {{- end }}
    """,
}


def test_a_chart_that_falls_behind_the_code_under_one_option_fails(project, run, helm):
    project.write(module("c.Get(ctx, key, &corev1.Pod{})") | CHART)
    assert [run(each).exit_code for each in ("init", "check")] == [0, 1]
    (missing,) = run("needs", "--format=json").json["missing"]
    assert (missing["verb"], missing["line"], missing["values"]) == ("watch", FIRST_LINE, {"minimal": True})
    configuration = (project.path / "rbacgen.toml").read_text()
    project.write({"rbacgen.toml": f'{configuration}when = "~minimal"\n'})
    (verdict,) = run("check", "--format=json").json["expectations"]
    assert (verdict["holds"], verdict["assumptions"]) == (True, ["rbac.create is on"])
