"""Derived roles on a real server."""

import json
import time

import pytest

from rbacgen.sources.loading import load
from scripts.record_catalogue import resource_lists
from tests.bootstrap.comparison import comparable, manifests

pytestmark = pytest.mark.conformance

POLICY = """
    from rbacgen import READ, ClusterRole, Policy, User, allow, everything, rules_of

    SECRETS = allow("*").on("", "secrets")
    SESSIONS = allow("*").on("", "pods/exec", "pods/attach")
    policy = Policy(
        ClusterRole("reader", everything(*READ, crds=["crd.json"]).without(SECRETS)).bound_to(User("reader")),
        ClusterRole("safe-edit", rules_of("edit").without(SECRETS, SESSIONS)),
    )
"""
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}
ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture
def applied(run, project, server):
    project.write({"policy/__init__.py": POLICY, "crd.json": json.dumps(CRD)})
    server.kubectl(
        "apply", "--server-side", "--validate=strict", "-f", "crd.json", "-f-", input=run("render").stdout
    )


@pytest.mark.usefixtures("applied")
def test_the_reader_lists_all_but_secrets_and_opens_no_connection(server):
    def status(path, method="GET"):
        return server.request(method, path, as_user="reader")[0]

    eventually(lambda: status("/apis/example.com/v1/widgets") == 200)
    eventually(lambda: "example.com" in {group["name"] for group in server.get("/apis")["groups"]})
    paths = [
        f"/{'apis' if '/' in listed['groupVersion'] else 'api'}/{listed['groupVersion']}/{resource['name']}"
        for listed in resource_lists(server)
        for resource in listed["resources"]
        if "list" in resource["verbs"]
    ]
    assert len(paths) > 50
    assert {path: code for path in paths if (code := status(path)) != 200} == {"/api/v1/secrets": 403}

    pod = "/api/v1/namespaces/default/pods/absent"
    connections = [
        *(f"{pod}/{name}" for name in ("exec", "attach", "portforward", "proxy")),
        "/api/v1/namespaces/default/services/absent/proxy",
        "/api/v1/nodes/absent/proxy",
    ]
    assert {status(path, method) for path in connections for method in ("GET", "POST")} == {403}
    assert status(f"{pod}/log") == 404


@pytest.mark.usefixtures("applied")
def test_edit_without_some_rules_differs_from_the_servers_edit_by_just_those(server):
    def granted(item):
        (fields,) = comparable([item], exact=False).values()
        return fields["rules"]

    server.start_controller_manager("--controllers=clusterrole-aggregation")
    (view,) = (
        item for item in manifests(load("builtin").rbac) if item["metadata"]["name"].endswith("to-view")
    )
    eventually(lambda: granted(view) < granted(server.get(f"{ROLES}/edit")))
    edit, ours = (granted(server.get(f"{ROLES}/{name}")) for name in ("edit", "safe-edit"))
    assert ours == {each for each in edit if each[2] not in ("secrets", "pods/exec", "pods/attach")} != edit
