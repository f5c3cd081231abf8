import gzip
import json
import socket
import sys

import pytest

from rbacgen.catalogue import Resource
from rbacgen.errors import RbacgenError
from rbacgen.model.release import Release
from rbacgen.sources.cluster import api, fetch

EXPIRED = (410, {"kind": "Status", "reason": "Expired", "metadata": {"continue": "+/500"}})


def roles(count):
    return [{"kind": "ClusterRole", "metadata": {"name": f"role-{number}"}} for number in range(count)]


def names(snapshot):
    return [each["metadata"]["name"] for each in snapshot.manifests]


def failure(cluster, **fields):
    with pytest.raises(RbacgenError) as caught:
        fetch(None, cluster.kubeconfig(**fields))
    assert cluster.token not in str(caught.value)
    return str(caught.value)


def test_each_kind_is_listed_once_in_pages(cluster):
    cluster.objects = [*roles(1001), {"kind": "ServiceAccount", "metadata": {"name": "a", "namespace": "b"}}]
    snapshot = fetch(None, cluster.kubeconfig())
    assert names(snapshot) == ["a", *(f"role-{number}" for number in range(1001))]
    assert {(each["apiVersion"], each["kind"]) for each in snapshot.manifests} == {
        ("v1", "ServiceAccount"),
        ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    }
    assert [asked.path.rpartition("/")[2] for asked in cluster.asked] == [
        "version",
        "serviceaccounts",
        *["clusterroles"] * 3,
        "roles",
        "clusterrolebindings",
        "rolebindings",
    ]
    assert snapshot.name == "cluster:mock"
    assert cluster.token not in repr(snapshot)


@pytest.mark.parametrize(
    ("answer", "release"),
    [
        ((200, {"major": "1", "minor": "31+", "gitVersion": "v1.31.2-eks-7f9249a"}), Release(1, 31)),
        ((200, {"gitVersion": "v1.34.0", "emulationMajor": "1", "emulationMinor": "32"}), Release(1, 32)),
        ((200, {"major": "1", "minor": "30+", "gitVersion": "v0.0.0-master"}), Release(1, 30)),
        ((200, {}), None),
        ((403, {}), None),
    ],
)
def test_the_release_is_the_one_that_the_server_behaves_as(cluster, answer, release):
    cluster.scripts["version"] = [answer]
    assert fetch(None, cluster.kubeconfig()).release == release


def test_a_compressed_page_is_read(cluster):
    page = gzip.compress(json.dumps({"items": roles(1)}).encode())
    cluster.scripts["clusterroles"] = [(200, page, {"Content-Encoding": "gzip"})]
    assert names(fetch(None, cluster.kubeconfig())) == ["role-0"]


def test_an_expired_page_token_restarts_the_list_and_drops_the_old_pages(cluster):
    cluster.objects = roles(600)
    stale = {"items": [{"metadata": {"name": "deleted-since"}}], "metadata": {"continue": "old"}}
    cluster.scripts["clusterroles"] = [(200, stale), EXPIRED]
    assert names(fetch(None, cluster.kubeconfig())) == [f"role-{number}" for number in range(600)]


def test_a_token_that_always_expires_is_an_error(cluster):
    cluster.objects = roles(600)
    cluster.scripts["clusterroles"] = [None, EXPIRED] * api.LIST_ATTEMPTS
    assert "keeps expiring" in failure(cluster)


def test_a_list_without_an_end_is_an_error(cluster):
    cluster.scripts["roles"] = [(200, {"items": [], "metadata": {"continue": "same"}})] * 2
    assert "the same page again" in failure(cluster)


def test_a_busy_server_is_given_the_time_it_asks_for_within_a_limit(cluster, pauses):
    cluster.objects = roles(1)
    cluster.scripts["clusterroles"] = [
        (429, {}, {"Retry-After": "2"}),
        (503, {}, {"Retry-After": "86400"}),
        (500, b"<html>", {"Retry-After": "soon"}),
        "hang up",
    ]
    assert names(fetch(None, cluster.kubeconfig())) == ["role-0"]
    assert pauses == [2, api.LONGEST_PAUSE_SECONDS, 1, 2]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((429, {}), "keeps answering 429"),
        ((502, b"<html>"), "keeps answering 502"),
        ("hang up", "broke off"),
        ((200, b'{"items": [', {"Content-Length": "99"}), "broke off"),
    ],
)
def test_retries_come_to_an_end(cluster, answer, message):
    cluster.scripts["roles"] = [answer] * (api.ATTEMPTS + 1)
    assert message in failure(cluster)
    assert len(cluster.scripts["roles"]) == 1


@pytest.mark.parametrize(
    "kind", ["serviceaccounts", "clusterroles", "roles", "clusterrolebindings", "rolebindings"]
)
def test_one_forbidden_kind_fails_the_whole_reading(cluster, kind):
    cluster.scripts[kind] = [(403, {"message": f'User "ann" with {cluster.token} cannot list'})]
    assert f'cannot list {kind} at {cluster.url}: it is forbidden (403): User "ann"' in failure(cluster)


def test_an_expired_credential_is_named_and_not_retried(cluster):
    cluster.scripts["version"] = [(401, {"message": f"bad token {cluster.token}"})]
    assert "expired (401 Unauthorized)" in failure(cluster)
    assert len(cluster.asked) == 1


@pytest.mark.parametrize(
    "body",
    [b"<html>Sign in</html>", b"\xff", {}, [], {"items": {"a": 1}}, {"items": [1]}, {"kind": "Status"}],
)
def test_an_answer_that_is_no_list_is_not_taken_for_an_empty_one(cluster, body):
    cluster.scripts["roles"] = [(200, body)]
    assert "not that of a Kubernetes API server" in failure(cluster)


def test_a_redirect_is_not_followed(cluster, start_cluster):
    other = start_cluster()
    cluster.scripts["version"] = [(302, {}, {"Location": f"{other.url}/version"})]
    assert "answers 302" in failure(cluster)
    assert other.asked == []


def test_a_silent_server_times_out(cluster, monkeypatch):
    monkeypatch.setattr(api, "READ_SECONDS", 0.05)
    cluster.scripts["version"] = ["stall"]
    assert "timed out" in failure(cluster)
    assert len(cluster.asked) <= 1


def test_a_closed_port_is_a_plain_message_without_the_password_in_the_url(cluster, own_addresses):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        own_addresses.add(closed.getsockname())
        address = "{}:{}".format(*closed.getsockname())
        message = failure(cluster, server=f"https://ann:{cluster.token}@{address}")
    assert f"cannot reach the cluster at https://{address}: the connection failed" in message


def test_a_missing_client_says_what_to_install(cluster, monkeypatch):
    monkeypatch.delitem(sys.modules, "rbacgen.sources.cluster.login", raising=False)
    monkeypatch.setitem(sys.modules, "urllib3", None)
    assert "pip install '.[cluster]'" in failure(cluster)


def serve(cluster, *versions):
    cluster.documents["/apis"] = {"groups": [{"versions": [{"groupVersion": each}]} for each in versions]}
    for version in ("v1", *versions):
        resource = {"name": "pods" if version == "v1" else "widgets", "verbs": ["get"], "namespaced": True}
        path = "/api/v1" if version == "v1" else f"/apis/{version}"
        cluster.documents[path] = {"groupVersion": version, "resources": [resource]}


def test_discovery_is_fetched_on_demand_and_knows_custom_resources(cluster):
    serve(cluster, "ex.io/v1")
    snapshot = fetch(None, cluster.kubeconfig())
    assert "/apis" not in [asked.path for asked in cluster.asked]
    catalogue = snapshot.catalogue()
    assert catalogue.release == Release(1, 33)
    assert catalogue.get("ex.io", "widgets").namespaced
    assert catalogue.get("", "pods")
    assert not catalogue.get("ex.io", "gadgets")
    assert not catalogue.is_open("ex.io")


def test_a_group_that_does_not_answer_is_not_held_against_its_resources(cluster):
    serve(cluster, "ex.io/v1", "down.io/v1beta1", "apps/v1beta1")
    cluster.scripts["v1beta1"] = [(503, {})] * 9
    catalogue = fetch(None, cluster.kubeconfig()).catalogue()
    for each in (catalogue, catalogue.with_resources([Resource("crd.io", "things", frozenset(), True)])):
        assert "down.io" in each.groups
        assert each.is_open("down.io")
        assert not each.is_open("ex.io")
        assert each.get("apps", "deployments")
    assert catalogue.silent == {"apps", "down.io"}


@pytest.mark.parametrize("answer", [(403, {}), (200, {}), (200, {"groups": [1]})])
def test_discovery_without_its_list_of_groups_is_an_error(cluster, answer):
    serve(cluster)
    cluster.scripts["apis"] = [answer]
    with pytest.raises(RbacgenError, match="discover"):
        fetch(None, cluster.kubeconfig()).catalogue()
