"""A program against a chart that Helm renders, and on a pull request."""

import os

import pytest

from scripts.binaries import binary
from tests.support.action import commit, git, github, run_action
from tests.support.go import FIRST_LINE, module
from tests.support.manifests import as_file, granted

pytestmark = pytest.mark.conformance

READ = "c.Get(ctx, key, &corev1.Pod{})"
RBAC = {
    "rbac.json": as_file(granted("get core:pods")),
    "rbacgen.toml": 'source = "rbac.json"\n[[program]]\nmain = "."\n',
}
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


def test_a_chart_that_falls_behind_the_code_under_one_option_fails(project, run, monkeypatch):
    monkeypatch.setenv("PATH", str(binary("helm").parent), prepend=os.pathsep)
    project.write(module(READ) | CHART)
    assert [run(each).exit_code for each in ("init", "check")] == [0, 1]
    (missing,) = run("needs", "--format=json").json["missing"]
    assert (missing["verb"], missing["line"], missing["featureGates"]) == (
        "watch",
        FIRST_LINE,
        "minimal=true",
    )
    configuration = (project.path / "rbacgen.toml").read_text()
    project.write({"rbacgen.toml": f'{configuration}when = "~minimal"\n'})
    (verdict,) = run("check", "--format=json").json["expectations"]
    assert (verdict["holds"], verdict["assumptions"]) == (True, ["rbac.create is on"])


def test_init_proposes_the_account_of_the_default_setting(project, run, monkeypatch):
    monkeypatch.setenv("PATH", str(binary("helm").parent), prepend=os.pathsep)
    name = "{{ if .Values.minimal }}default{{ else }}op{{ end }}"
    template = CHART["chart/templates/all.yaml"].replace("Name: op,", f"Name: {name},")
    template = template.replace("ServiceAccount, name: op", f"ServiceAccount, name: {name}")
    project.write(
        module("cs.CoreV1().Pods(ns).List(ctx, o)") | CHART | {"chart/templates/all.yaml": template}
    )
    run("init")
    assert 'runs_as = "ServiceAccount/default/op"' in (project.path / "rbacgen.toml").read_text()


def test_a_pull_request_that_changes_only_code_hears_what_it_lacks(project, tmp_path_factory):
    git("init", "-q")
    project.write(module("") | RBAC)
    base = commit()
    project.write(module(READ))
    with github() as server:
        job = run_action(server, tmp_path_factory.mktemp("runner"), base, commit(), fail_on="privileged")
        (comment,) = server.comments
    assert (job.exit_code, "no role allows list and watch on pods" in comment["body"]) == (1, True)
