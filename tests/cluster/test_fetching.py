"""What is asked of kubectl, and what is made of its answers."""

import pytest

from rbacgen import RbacgenError
from rbacgen.catalogue import Resource
from rbacgen.model.release import Release
from rbacgen.sources.cluster import fetch

ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles?limit=2000"
AWS_AUTH = "/api/v1/namespaces/kube-system/configmaps/aws-auth"


def named(kind, name, **fields):
    return {"kind": kind, "metadata": {"name": name, "namespace": "web"}, **fields}


def test_without_kubectl_it_says_so(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs kubectl, and there is none on PATH" in run("render", "cluster").stderr


@pytest.mark.parametrize(
    ("context", "config", "words"),
    [
        (None, {"contexts": None, "current-context": ""}, "no current context"),
        (None, {"current-context": ""}, "The contexts are mock"),
        ("mocks", {}, "Did you mean mock?"),
        (None, {"clusters": None}, "leads to no server"),
        (None, {"clusters": [{"name": "mock", "cluster": {"server": ""}}]}, "leads to no server"),
    ],
)
def test_without_a_context_that_names_a_server_nothing_is_requested(cluster, context, config, words):
    with pytest.raises(RbacgenError, match=words):
        fetch(context, cluster.kubeconfig(**config))
    assert [each.split()[0] for each in cluster.asked] == ["config"]


def test_every_request_is_a_get_that_names_its_context_and_has_no_fallback(cluster, monkeypatch):
    for name in ("KUBERNETES_SERVICE_HOST", "KUBERNETES_MASTER"):
        monkeypatch.setenv(name, "127.0.0.1")
    fetch(None, kubeconfig := cluster.kubeconfig()).read()
    for line in cluster.asked[1:]:
        assert line.startswith("get --raw=/")
        assert " --context=mock " in line
        assert line.endswith(f"--kubeconfig={kubeconfig} ")
        assert "secrets" not in line


def test_a_list_is_read_to_its_last_page(cluster):
    cluster.documents[ROLES] = {"items": [named("ClusterRole", "a")], "metadata": {"continue": "+/"}}
    cluster.documents[f"{ROLES}&continue=%2B%2F"] = {"items": [named("ClusterRole", "b")]}
    assert [each.name for each in fetch(None, cluster.kubeconfig()).read().objects] == ["a", "b"]


@pytest.mark.parametrize("answer", [[], {}, {"items": [], "metadata": {"continue": "a"}}])
def test_an_answer_that_is_no_list_is_an_error(cluster, answer):
    cluster.documents |= {ROLES: answer, f"{ROLES}&continue=a": answer}
    with pytest.raises(RbacgenError, match="not that of a Kubernetes API server"):
        fetch(None, cluster.kubeconfig()).read()


@pytest.mark.parametrize(
    ("answer", "release"),
    [
        ({"major": "1", "minor": "31+", "gitVersion": "v1.31.2-eks-7f9249a"}, Release(1, 31)),
        ({"gitVersion": "v1.34.0", "emulationMajor": "1", "emulationMinor": "32"}, Release(1, 32)),
        ({"major": "1", "minor": "30+", "gitVersion": "v0.0.0-master"}, Release(1, 30)),
        ({}, None),
    ],
)
def test_the_release_is_the_one_that_the_server_behaves_as(cluster, answer, release):
    cluster.documents["/version"] = answer
    assert fetch(None, cluster.kubeconfig()).release == release


@pytest.fixture
def furnished(cluster):
    pod = {"containers": [{"name": "c"}]}
    cluster.objects = [
        named("Namespace", "web"),
        named("Pod", "a", spec=pod),
        named("Deployment", "b", spec={"template": {"spec": pod}}),
        named("Group", "ops", users=["ann"]),
    ]
    cluster.documents[AWS_AUTH] = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "aws-auth", "namespace": "kube-system"},
        "data": {"mapUsers": "- {userarn: arn, username: bob, groups: [ops]}"},
    }
    return cluster


@pytest.mark.parametrize(
    ("forbidden", "lacking", "said"),
    [
        ("", [], []),
        ("deployments", ["Deployment", "Pod"], [("forbidden-kind", False)]),
        ("namespaces", ["Namespace"], [("forbidden-kind", False)]),
        ("aws-auth", ["ConfigMap"], []),
        ("groups", ["Group"], []),
    ],
)
def test_the_facts_that_may_be_read(furnished, forbidden, lacking, said):
    furnished.refused[forbidden] = "Forbidden"
    reading = fetch(None, furnished.kubeconfig()).read()
    kinds = {"Namespace", "Pod", "Deployment", "Group", "ConfigMap"}
    assert {each.key.kind for each in reading.facts} == kinds - set(lacking)
    assert [(each.code, each.is_doubt) for each in reading.notes] == said


def test_forbidden_members_and_projects_are_a_doubt_on_a_cluster_that_has_them(furnished):
    furnished.refused = {"aws-auth": "Forbidden", "groups": "Forbidden", "appprojects": "Forbidden"}
    furnished.documents["/version"] = {"gitVersion": "v1.33.2-eks-1"}
    furnished.documents["/apis/user.openshift.io/v1"] = {"resources": [{"kind": "Group"}]}
    furnished.documents["/apis/argoproj.io/v1alpha1"] = {"resources": [{"kind": "AppProject"}]}
    doubts = [each for each in fetch(None, furnished.kubeconfig()).read().notes if each.is_doubt]
    assert [each.object for each in doubts] == ["ConfigMap/kube-system/aws-auth", "Group/*", "AppProject/*"]


def test_any_other_failure_gives_no_answer(furnished):
    furnished.refused["pods"] = "InternalError"
    with pytest.raises(RbacgenError, match="cannot list pods"):
        fetch(None, furnished.kubeconfig()).read()


def serve(cluster, *versions):
    cluster.documents["/apis"] = {"groups": [{"versions": [{"groupVersion": each}]} for each in versions]}
    for version in ("v1", *versions):
        resource = {"name": "pods" if version == "v1" else "widgets", "verbs": ["get"], "namespaced": True}
        path = "/api/v1" if version == "v1" else f"/apis/{version}"
        cluster.documents[path] = {"groupVersion": version, "resources": [resource]}


def test_discovery_is_fetched_on_demand_and_knows_custom_resources(cluster):
    serve(cluster, "ex.io/v1")
    snapshot = fetch(None, cluster.kubeconfig())
    assert not any("/apis" in line for line in cluster.asked)
    catalogue = snapshot.catalogue()
    assert catalogue.release == Release(1, 33)
    assert catalogue.get("ex.io", "widgets").namespaced
    assert catalogue.get("", "pods")
    assert not catalogue.get("ex.io", "gadgets")
    assert not catalogue.is_open("ex.io")


def test_a_group_that_does_not_answer_is_not_held_against_its_resources(cluster):
    serve(cluster, "ex.io/v1", "down.io/v1beta1", "apps/v1beta1")
    cluster.refused["v1beta1"] = "ServiceUnavailable"
    catalogue = fetch(None, cluster.kubeconfig()).catalogue()
    for each in (catalogue, catalogue.with_resources([Resource("crd.io", "things", frozenset(), True)])):
        assert "down.io" in each.groups
        assert each.is_open("down.io")
        assert not each.is_open("ex.io")
        assert each.get("apps", "deployments")
    assert catalogue.silent == {"apps", "down.io"}


@pytest.mark.parametrize("answer", [[], {}, {"groups": [1]}])
def test_discovery_without_its_list_of_groups_is_an_error(cluster, answer):
    serve(cluster)
    cluster.documents["/apis"] = answer
    with pytest.raises(RbacgenError, match="discover"):
        fetch(None, cluster.kubeconfig()).catalogue()
