"""A real API server, read through the real kubectl."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from rbacgen.api import Options, load
from scripts.control_plane import ControlPlane

pytestmark = pytest.mark.conformance

MANUAL = Path(__file__).parents[2] / "docs/clusters.md"
OBJECTS = """
apiVersion: v1
kind: Namespace
metadata: {name: web, labels: {pod-security.kubernetes.io/enforce: privileged}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: web}
---
apiVersion: v1
kind: Pod
metadata: {name: probe, namespace: web}
spec: {hostPID: true, containers: [{name: c, image: i}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: aws-auth, namespace: kube-system}
data: {mapUsers: "- {userarn: arn, username: bob, groups: [system:masters]}"}
"""


@pytest.fixture(scope="module")
def server():
    with ControlPlane(users=["auditor"]) as server:
        server.kubectl("apply", "-f", "-", input=OBJECTS)
        server.kubectl("create", "deployment", "shop", "-n", "web", "--image=i")
        server.kubectl("create", "cronjob", "nightly", "-n", "web", "--image=i", "--schedule=@daily")
        kinds = "serviceaccounts,clusterroles,roles,clusterrolebindings,rolebindings"
        server.kubectl("create", "clusterrole", "auditor", "--verb=list", f"--resource={kinds}")
        server.kubectl("create", "clusterrolebinding", "auditor", "--clusterrole=auditor", "--user=auditor")
        yield server


def test_the_manuals_dump_gives_what_the_cluster_gives(server, tmp_path):
    commands = re.findall(r"(?m)^kubectl (get .*) > dump/", MANUAL.read_text().replace("\\\n", ""))
    for number, command in enumerate(each for each in commands if ".io " not in each):
        (tmp_path / f"{number}.yaml").write_text(server.kubectl(*shlex.split(command)).stdout)
    live = load("cluster", Options(kubeconfig=str(server.kubeconfig)))
    assert live.rbac == load(str(tmp_path)).rbac
    assert {str(each.key) for each in live.rbac.workloads} == {
        "Pod/web/probe",
        "Deployment/web/shop",
        "CronJob/web/nightly",
    }
    assert [each.user for each in live.rbac.memberships] == ["bob"]
    assert {each.name: each.pod_security for each in live.rbac.namespaces}["web"] == "privileged"
    assert live.diagnostics == ()


def test_who_may_list_only_rbac_still_gets_answers(run, server):
    result = run(
        "who-can", "delete", "nodes", "-f", "cluster", "--kubeconfig", server.kubeconfig_for("auditor")
    )
    assert (result.exit_code, "system:masters" in result.stdout) == (0, True)
    assert "not all workloads may be listed" in result.stderr


def test_a_pod_security_level_is_mended(run, server, project):
    declared = OBJECTS.partition("---")[0].replace("name: web", "name: new") + "---" + OBJECTS.split("---")[1]
    project.write({"declared.yaml": declared})
    asked = ("drift", "declared.yaml", "--kubeconfig", server.kubeconfig, "--format=json")
    remedies = run(*asked).json["remedies"]
    subprocess.run(["bash", "-ec", "\n".join(remedies)], capture_output=True, check=True)
    assert (len(remedies), run(*asked).exit_code) == (2, 0)


def test_a_login_plugin_is_kubectls_to_run(run, server, tmp_path):
    config = json.loads(server.kubeconfig.read_text())
    version = {"apiVersion": "client.authentication.k8s.io/v1"}
    answer = json.dumps(version | {"kind": "ExecCredential", "status": config["users"][0]["user"]})
    plugin = version | {"command": "echo", "args": [answer], "interactiveMode": "IfAvailable"}
    config["users"][0]["user"] = {"exec": plugin}
    (tmp_path / "config").write_text(json.dumps(config))
    asked = ("can-i", "delete", "nodes", "--as", "bob", "-f", "cluster:test")
    assert run(*asked, "--kubeconfig", tmp_path / "config").exit_code == 0


def test_a_kubeconfig_with_no_current_context_is_refused(run, server, tmp_path):
    config = json.loads(server.kubeconfig.read_text()) | {"current-context": ""}
    (tmp_path / "config").write_text(json.dumps(config))
    result = run("render", "cluster", "--kubeconfig", tmp_path / "config")
    assert (result.exit_code, "The contexts are test." in result.stderr) == (2, True)
