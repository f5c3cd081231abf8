import os
import shlex

import pytest

from tests.support.git import commit
from tests.support.manifests import as_file, role


@pytest.fixture(autouse=True)
def policy(project, cluster):
    source = """
        from rbacgen import ClusterRole, Gate, Policy, Profile, allow, since

        EXTRA = Gate("Extra", default=False)
        policy = Policy(
            ClusterRole("app", allow("get").on("", "pods").when(since("1.34") | EXTRA)),
            releases=("1.32", "1.34"),
            profiles=[Profile("newest", release="1.34")],
        )
    """
    project.write({"policy/__init__.py": source})
    cluster.objects = [{"kind": "ClusterRole", "metadata": {"name": "app"}}]


def test_the_policy_is_resolved_for_the_clusters_release(run, cluster):
    result = run("drift", "--kubeconfig", cluster.kubeconfig())
    assert result.stdout.startswith("No drift: cluster:mock matches the 1 object of policy.\nNot looked at")
    assert result.stderr == "note: policy is resolved for 1.33, the cluster's release\n"


@pytest.mark.parametrize("given", [["--release", "1.34"], ["policy@1.34"], ["policy@newest"]])
def test_a_given_release_stands(run, cluster, given):
    result = run("drift", *given, "--kubeconfig", cluster.kubeconfig())
    assert (result.exit_code, result.stderr) == (1, "")


def test_a_release_beyond_the_policy_gets_the_nearest(run, cluster):
    cluster.documents["/version"] = {"gitVersion": "v1.36.0"}
    result = run("drift", "--kubeconfig", cluster.kubeconfig())
    assert "runs 1.36, which policy does not cover; policy is resolved for 1.34" in result.stderr


def test_the_remedy_names_the_setting_and_the_cluster(run, cluster):
    kubeconfig = cluster.kubeconfig(name="my cluster")
    gates = "--feature-gates=Extra=true,ClusterTrustBundle=true"
    (command,) = run("drift", gates, "--kubeconfig", kubeconfig, "--format", "json").json["remedies"]
    assert shlex.split(command)[:9] == [
        *("rbacgen", "render", "policy", "--release=1.33", "--feature-gates=Extra=true", "|"),
        *("kubectl", f"--kubeconfig={kubeconfig}", "--context=my cluster"),
    ]


@pytest.mark.parametrize("fed", [False, True])
def test_rules_written_into_an_aggregated_role_are_drift(run, cluster, project, fed):
    source = 'from rbacgen import *\npolicy = Policy(ClusterRole("all", aggregates=[{"a": "b"}]))'
    project.write({"policy/__init__.py": source})
    pods, secrets = ({"apiGroups": [""], "resources": [r], "verbs": ["get"]} for r in ("pods", "secrets"))
    selection = {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}
    cluster.objects = [
        {
            "kind": "ClusterRole",
            "metadata": {"name": "all"},
            "aggregationRule": selection,
            "rules": [secrets],
        },
        {"kind": "ClusterRole", "metadata": {"name": "part", "labels": {"a": "b"}}, "rules": [pods] * fed},
    ]
    result = run("drift", "--kubeconfig", cluster.kubeconfig(), "--format", "json")
    granted = [(each["holder"], each["resource"]) for each in result.json["permissions"]]
    expected = (1, [("ClusterRole/all", "secrets")], 0)
    assert (result.exit_code, granted, len(result.json["warnings"])) == expected


def test_a_binding_that_outlived_its_gate_is_drift(run, cluster, project):
    source = """
        from rbacgen import *
        policy = Policy(Controller("late", allow("get").on("", "pods")).when(Gate("Late", default=False)))
    """
    project.write({"policy/__init__.py": source})
    cluster.objects = run("render", "policy@all-gates", "--format", "json").json["items"]
    result = run("drift", "--kubeconfig", cluster.kubeconfig())
    assert "which is declared only under other gates" in result.stdout
    assert "--context=mock delete clusterrolebinding/late" in result.stdout
    assert result.exit_code == 1


def test_only_what_is_compared_is_fetched(run, cluster, project):
    level = {"name": "web", "labels": {"pod-security.kubernetes.io/enforce": "baseline"}}
    namespace = {"apiVersion": "v1", "kind": "Namespace"}
    project.write({"ns.json": as_file([role("app"), namespace | {"metadata": level}])})
    cluster.objects.append(namespace | {"metadata": {"name": "web"}})
    assert "patch namespace/web" in run("drift", "ns.json", "--kubeconfig", cluster.kubeconfig()).stdout
    assert not any("pods" in line or "aws-auth" in line for line in cluster.asked)


def test_a_forbidden_kind_gives_no_answer_at_all(run, cluster):
    cluster.refused["rolebindings"] = "Forbidden"
    result = run("drift", "--kubeconfig", cluster.kubeconfig())
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("error: cluster:mock: kubectl cannot list rolebindings")


def test_the_remedy_carries_a_kubeconfig_from_the_environment(run, cluster, monkeypatch):
    one = cluster.kubeconfig()
    two = os.pathsep.join([one, "other"])
    for value, words in ((one, f"kubectl --kubeconfig={one}"), (two, f"env KUBECONFIG={two} kubectl")):
        monkeypatch.setenv("KUBECONFIG", value)
        assert f"| {words} --context=mock auth reconcile" in run("drift", "policy@1.34").stdout


def test_a_release_without_data_fails_until_a_stand_in_is_named(run, cluster):
    cluster.documents["/version"] = {"gitVersion": "v1.99.0"}
    cluster.objects[0]["rules"] = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    for flags, exit_code in (((), 1), (("--release", "1.34"), 0)):
        result = run("drift", "--kubeconfig", cluster.kubeconfig(), *flags)
        assert (result.exit_code, "there is no data for 1.99" in result.stderr) == (exit_code, True)


def test_a_policy_at_a_revision_is_resolved_for_the_clusters_release_too(run, cluster):
    commit()
    result = run("drift", "git:HEAD:py:policy", "--kubeconfig", cluster.kubeconfig())
    assert (result.exit_code, "resolved for 1.33" in result.stderr) == (0, True)
