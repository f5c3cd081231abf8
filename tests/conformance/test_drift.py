"""Drift against real API servers, and the printed commands run by the real kubectl."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rbacgen.sources.cluster import kubectl
from scripts.binaries import KUBERNETES_BUILDS, binary
from scripts.control_plane import ControlPlane

pytestmark = pytest.mark.conformance

AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"
POLICY = """
apiVersion: v1
kind: ServiceAccount
metadata: {name: app, namespace: ops, labels: {team: storage}}
automountServiceAccountToken: false
imagePullSecrets: [{name: registry}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: app, labels: {feeds: all}, annotations: {note: "it's $HOME"}}
rules: [{apiGroups: [""], resources: [endpoints], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: all}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {feeds: all}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: unfed}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {feeds: unfed}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: frozen, namespace: ops, annotations: {rbac.authorization.kubernetes.io/autoupdate: "false"}}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: app, namespace: ops}
roleRef: {kind: ClusterRole, name: app}
subjects: [{kind: ServiceAccount, name: app}, {kind: User, name: ann}]
"""
SECRETS = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]
VIEWERS = {"clusterRoleSelectors": [{"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}]}


@pytest.fixture(autouse=True)
def no_default_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


def drift(run, server, source, *flags):
    result = run("drift", source, "--kubeconfig", server.kubeconfig, "--format", "json", *flags)
    assert result.exit_code == bool(result.json["remedies"])
    return result.json


def drifted(report):
    return {each["holder"] for each in report["permissions"]} | {
        each["object"] for each in report["objects"] + report["breaking"]
    }


def mend(server, report):
    folders = (Path(sys.executable).parent, binary("kubectl").parent, os.defpath)
    environment = {
        "PATH": os.pathsep.join(map(str, folders)),
        "HOME": str(server.directory),
        "KUBECONFIG": str(server.kubeconfig),
    }
    for command in report["remedies"]:
        assert f"--kubeconfig={server.kubeconfig} --context=test" in command
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command], env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()


def patch(target, **fields):
    return ["patch", *target.split(), "--type=merge", "-p", json.dumps(fields)]


@pytest.mark.parametrize("release", KUBERNETES_BUILDS)
def test_a_fresh_server_has_not_drifted_from_builtin(run, release):
    with ControlPlane(release, users=["nobody"]) as server:
        result = run("drift", "builtin", "--kubeconfig", server.kubeconfig)
        assert (result.exit_code, result.stdout[:9]) == (0, "No drift:")
        assert f"resolved for {release}" in result.stderr
        refused = run("drift", "builtin", "--kubeconfig", server.kubeconfig_for("nobody"))
        assert (refused.exit_code, refused.stdout) == (2, "")
        assert 'User "nobody" cannot list resource "serviceaccounts"' in refused.stderr


@pytest.fixture(scope="module")
def cluster(server, run, tmp_path_factory):
    """With aggregation running, and the policy put there by drift's own commands."""
    server.start_controller_manager("--controllers=clusterrole-aggregation")
    server.policy = tmp_path_factory.mktemp("drift") / "my policy.yaml"
    server.policy.write_text(POLICY)
    mend(server, drift(run, server, server.policy))
    for _ in range(300):
        if server.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/all")["rules"]:
            return server
        time.sleep(0.1)
    pytest.fail("the aggregation controller filled nothing in")


def test_defaults_aggregation_and_what_others_add_are_no_drift(run, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(kubectl, "PAGE_SIZE", 7)
    cluster.kubectl("label", "clusterrole/app", "theirs=yes")
    cluster.kubectl("annotate", "serviceaccount/app", "-n", "ops", "theirs=yes")
    kinds = "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts"
    (tmp_path / "dump.yaml").write_text(cluster.kubectl("get", kinds, "-A", "-o", "yaml").stdout)
    for source in (cluster.policy, "builtin"):
        assert drifted(drift(run, cluster, source)) == set()
        assert drifted(drift(run, cluster, source, "--live", tmp_path / "dump.yaml")) == set()


def test_an_edited_role_shows_exactly_that_drift(run, cluster):
    rules = [{"apiGroups": [""], "resources": ["endpoints"], "verbs": ["get", "update"]}]
    cluster.kubectl(*patch("clusterrole/app", rules=rules))
    report = drift(run, cluster, cluster.policy)
    assert [(p["change"], p["holder"], p["verb"], p["resource"]) for p in report["permissions"]] == [
        ("granted", "ClusterRole/app", "update", "endpoints")
    ]
    assert report["objects"] == report["breaking"] == []
    mend(cluster, report)
    assert drifted(drift(run, cluster, cluster.policy)) == set()


EDITS = {
    "frozen and widened": (
        [patch("clusterrole/app", rules=SECRETS, metadata={"annotations": {AUTOUPDATE: "false"}})],
        {"ClusterRole/app"},
    ),
    "declared frozen": ([patch("role/frozen -n ops", rules=SECRETS)], {"Role/ops/frozen"}),
    "thawed and widened": (
        [patch("role/frozen -n ops", rules=SECRETS, metadata={"annotations": None})],
        {"Role/ops/frozen"},
    ),
    "labels and annotations": (
        [patch("clusterrole/app", metadata={"labels": {"feeds": None}, "annotations": {"note": "other"}})],
        {"ClusterRole/app"},
    ),
    "became aggregated": ([patch("clusterrole/app", aggregationRule=VIEWERS)], {"ClusterRole/app"}),
    "selector": ([patch("clusterrole/all", aggregationRule=VIEWERS)], {"ClusterRole/all"}),
    "written into an aggregated role": ([patch("clusterrole/unfed", rules=SECRETS)], {"ClusterRole/unfed"}),
    "no longer aggregated": ([patch("clusterrole/all", aggregationRule=None)], {"ClusterRole/all"}),
    "subjects": (
        [patch("rolebinding/app -n ops", subjects=[{"kind": "Group", "name": "everyone"}])],
        {"RoleBinding/ops/app"},
    ),
    "role reference": (
        [
            ["delete", "rolebinding/app", "-n", "ops"],
            ["create", "rolebinding", "app", "-n", "ops", "--clusterrole=admin", "--serviceaccount=ops:app"],
        ],
        {"RoleBinding/ops/app"},
    ),
    "deleted": (
        [["delete", "serviceaccount/app", "clusterrole/app", "-n", "ops"]],
        {"ServiceAccount/ops/app", "ClusterRole/app"},
    ),
    "account": (
        [patch("sa/app -n ops", automountServiceAccountToken=True, imagePullSecrets=[{"name": "theirs"}])],
        {"ServiceAccount/ops/app"},
    ),
    "another binding": (
        [
            [
                "create",
                "clusterrolebinding",
                "it's, $(odd)",
                "--clusterrole=app",
                "--group=system:serviceaccounts",
            ]
        ],
        {"ClusterRoleBinding/it's, $(odd)", "ServiceAccount/ops/app"},
    ),
    "added to a bootstrap binding": (
        [["set", "subject", "clusterrolebinding/cluster-admin", "--user=system:serviceaccount:ops:app"]],
        {"ClusterRoleBinding/cluster-admin", "ServiceAccount/ops/app"},
    ),
    "widened for everybody": (
        [patch("clusterrole/system:basic-user", rules=SECRETS)],
        {"ClusterRole/system:basic-user", "ServiceAccount/ops/app"},
    ),
}


@pytest.mark.parametrize(("edits", "expected"), EDITS.values(), ids=EDITS)
def test_the_printed_commands_mend_the_drift_and_break_nothing(run, cluster, edits, expected):
    for edit in edits:
        cluster.kubectl(*edit)
    report = drift(run, cluster, cluster.policy)
    assert drifted(report) == expected
    mend(cluster, report)
    for source in (cluster.policy, "builtin"):
        assert drifted(drift(run, cluster, source)) == set()


def test_the_bootstrap_policy_is_mended_too(run, cluster):
    name = "system:controller:job-controller"
    cluster.kubectl(
        *patch(f"clusterrole/{name}", rules=SECRETS, metadata={"annotations": {AUTOUPDATE: "false"}})
    )
    report = drift(run, cluster, "builtin")
    assert drifted(report) == {f"ClusterRole/{name}"}
    mend(cluster, report)
    assert drifted(drift(run, cluster, "builtin")) == set()


TEAMS = """
from rbacgen import *

OURS = {"app.kubernetes.io/managed-by": "teams"}
objects = []
for team in TEAMS:
    group, account = UserGroup(f"{team}-devs"), ServiceAccount("ci", namespace=team, labels=OURS)
    role = Role("deploy", allow("patch").on("apps", "deployments"), namespace=team, labels=OURS)
    objects += [account, role, RoleBinding("ci", role, account, namespace=team, labels=OURS)]
    objects += [RoleBinding("devs", ClusterRoleRef("edit"), group, namespace=team, labels=OURS)]
policy = Policy(*objects)
"""


def test_offboarding_a_team(run, cluster, project):
    def apply(*teams):
        project.write({"policy/__init__.py": TEAMS.replace("TEAMS", repr(teams))})
        cluster.kubectl("apply", "-f", "-", input=run("render").stdout)

    def may(group, namespace):
        question = ("get", "secrets", "-n", namespace, "--as=ann", f"--as-group={group}")
        return cluster.kubectl("auth", "can-i", *question, check=False).stdout.startswith("yes")

    owned = ("--owned-by", "app.kubernetes.io/managed-by=teams")
    for namespace in ("shop", "legacy"):
        cluster.kubectl("create", "namespace", namespace)
    apply("shop", "legacy")
    assert drifted(drift(run, cluster, "policy", *owned)) == set()

    apply("shop")
    cluster.kubectl(
        "create", "clusterrolebinding", "oops", "--clusterrole=cluster-admin", "--group=shop-devs"
    )
    assert [may("legacy-devs", "legacy"), may("shop-devs", "legacy")] == [True, True]
    report = drift(run, cluster, "policy", *owned)
    assert [each["object"] for each in report["objects"]] == [
        "ClusterRoleBinding/oops",
        "Role/legacy/deploy",
        "RoleBinding/legacy/ci",
        "RoleBinding/legacy/devs",
        "ServiceAccount/legacy/ci",
    ]

    mend(cluster, report)
    result = run("drift", "--kubeconfig", cluster.kubeconfig, *owned)
    assert (result.exit_code, result.stdout[:9]) == (0, "No drift:")
    assert [may("legacy-devs", "legacy"), may("shop-devs", "legacy"), may("shop-devs", "shop")] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("edit", "culprit"),
    [
        (["label", "clusterrole/cluster-admin", "feeds=all"], "ClusterRole/cluster-admin"),
        (
            patch("clusterrole/system:aggregate-to-view", rules=SECRETS),
            "ClusterRole/system:aggregate-to-view",
        ),
        (["delete", "clusterrole/system:aggregate-to-view"], "ClusterRole/system:aggregate-to-view"),
    ],
    ids=["a built-in feeder", "widened and narrowed", "deleted"],
)
def test_drift_through_aggregation_is_mended(run, cluster, tmp_path, edit, culprit):
    viewers = {"kind": "ClusterRoleBinding", "apiVersion": "rbac.authorization.k8s.io/v1"}
    viewers |= {"metadata": {"name": "viewers"}, "roleRef": {"kind": "ClusterRole", "name": "view"}}
    policy = tmp_path / "policy.yaml"
    policy.write_text(f"{POLICY}---\n{json.dumps(viewers)}")
    mend(cluster, drift(run, cluster, policy))
    cluster.kubectl(*edit)
    report = drift(run, cluster, policy)
    assert [each["object"] for each in report["objects"]] == [culprit]
    mend(cluster, report)
    for source in (policy, "builtin"):
        assert drifted(drift(run, cluster, source)) == set()


def test_lint_knows_installed_crds_and_spares_an_api_that_is_down(run, cluster, project):
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    names = {"plural": "widgets", "kind": "Widget"}
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.ex.io"},
        "spec": {"group": "ex.io", "names": names, "scope": "Namespaced", "versions": [version]},
    }
    # Its Service does not exist, so the API server answers for it and calls nobody.
    service = {"service": {"name": "absent", "namespace": "ops"}, "insecureSkipTLSVerify": True}
    down = {
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1.down.io"},
        "spec": {"group": "down.io", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
        | service,
    }
    cluster.kubectl("create", "-f", "-", input=json.dumps(crd))
    cluster.kubectl("wait", "--for=condition=Established", "crd/widgets.ex.io")
    cluster.kubectl("create", "-f", "-", input=json.dumps(down))
    cluster.kubectl("wait", "--for=condition=Available=False", "apiservice/v1.down.io")
    rules = [
        {"apiGroups": ["ex.io"], "resources": ["widgets", "widgts"], "verbs": ["get"]},
        {"apiGroups": ["down.io"], "resources": ["gadgets"], "verbs": ["get"]},
    ]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "new"}}
    project.write({"role.json": json.dumps(role | {"rules": rules})})
    result = run("lint", "role.json", "cluster", "--kubeconfig", cluster.kubeconfig, "--format", "json")
    found = [
        f for f in result.json["findings"] if f["object"] == "ClusterRole/new" and f["severity"] != "note"
    ]
    assert ["widgts" in each["message"] for each in found] == [True]
