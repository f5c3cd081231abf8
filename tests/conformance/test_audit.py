"""The whole loop on a real control plane: apply a policy, break it, and find the break in the logs."""

import json
import time

import pytest

from scripts.control_plane import ControlPlane
from tests.audit.logs import USER, lacking, policy

pytestmark = pytest.mark.conformance

ACCOUNT = "system:serviceaccount:kube-system:"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
OVERLAY = """
    from rbacgen import Policy, allow, bootstrap, extend, revoke

    policy = Policy(
        revoke("system:controller:deployment-controller", allow("create").on("apps", "replicasets")),
        revoke("system:controller:endpointslice-controller", allow("update").on("", "services/finalizers")),
        {mending}
        base=bootstrap.policy,
    )
"""
OPERATOR = (
    'allow("create", "patch").on("", "configmaps")',
    'allow("patch").on("", "secrets")',
    'allow("create").on("rbac.authorization.k8s.io", "roles", "clusterroles")',
    'allow("watch").on("", "services")',
)


@pytest.fixture
def cluster(tmp_path_factory):
    """A server that enforces owner references and logs every stage of every request."""
    folder = tmp_path_factory.mktemp("audit")
    rules = [{"level": "Request", "users": ["admin"]}, {"level": "Metadata"}]
    (folder / "policy.json").write_text(
        json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules})
    )
    flags = [
        f"--audit-policy-file={folder / 'policy.json'}",
        f"--audit-log-path={folder / 'audit.log'}",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    ]
    with ControlPlane(apiserver_flags=flags) as control_plane:
        control_plane.audit_log = folder / "audit.log"
        yield control_plane


def apply_policy(cluster, run):
    rendered = run("render")
    assert rendered.exit_code == 0, rendered.stderr
    cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=rendered.stdout)


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "the control plane never got there"
        time.sleep(0.3)


def test_a_permission_taken_from_the_controller_manager_is_found_and_mended(cluster, project, run):
    project.write({"policy/__init__.py": OVERLAY.format(mending="")})
    apply_policy(cluster, run)
    cluster.start_controller_manager(
        "--v=2",
        "--use-service-account-credentials",
        "--controllers=deployment,endpointslice,serviceaccount-token",
    )
    cluster.kubectl("create", "namespace", "shop")
    cluster.kubectl("-n", "shop", "create", "deployment", "web", "--image=web")
    cluster.kubectl("-n", "shop", "create", "service", "clusterip", "web", "--tcp=80")
    logs = (cluster.audit_log, cluster.controller_manager_log)
    signs = (b"replicasets.apps is forbidden", b"cannot set blockOwnerDeletion")
    eventually(lambda: all(sign in log.read_bytes() for log in logs for sign in signs))

    for log in reversed(logs):
        result = run("audit", str(log), "--format", "json")
        missing = result.json["missing"]
        assert (result.exit_code, result.json["unexplained"]) == (1, [])
        assert [(each["user"], each["verb"], each["resource"], each["namespace"]) for each in missing] == [
            (f"{ACCOUNT}deployment-controller", "create", "replicasets", "shop"),
            (f"{ACCOUNT}endpointslice-controller", "update", "services/finalizers", "shop"),
        ]
        assert run("audit", str(log), "-f", "builtin").exit_code == 0

    mending = " ".join(each["suggestion"]["text"] for each in missing)
    project.write({"policy/__init__.py": OVERLAY.format(mending=mending)})
    assert run("audit", *map(str, logs)).exit_code == 0
    apply_policy(cluster, run)
    for path in (
        "/apis/apps/v1/namespaces/shop/replicasets",
        "/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices",
    ):
        eventually(lambda path=path: cluster.get(path)["items"])


def test_each_refusal_of_a_real_server_is_traced_to_what_then_mends_it(cluster, project, run):
    for namespace in ("ops", "shop"):
        cluster.kubectl("create", "namespace", namespace)
    cluster.kubectl("-n", "shop", "create", "configmap", "old")
    project.write({"policy/__init__.py": policy(*OPERATOR)})
    apply_policy(cluster, run)
    shop = "/api/v1/namespaces/shop"
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1"}
    blocking = {"name": "new", "ownerReferences": [owner | {"blockOwnerDeletion": True}]}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}
    role = {
        "metadata": {"name": "r"},
        "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}],
    }
    aggregated = {"metadata": {"name": "all"}, "aggregationRule": {"clusterRoleSelectors": [{}]}}
    requests = [
        ("GET", "/metrics", None, None),
        ("GET", f"{shop}/configmaps?fieldSelector=metadata.name%3Dold", None, None),
        ("POST", f"{shop}/configmaps", {"metadata": blocking}, None),
        ("PATCH", f"{shop}/configmaps/old", {"metadata": {"ownerReferences": [owner]}}, None),
        ("PATCH", f"{shop}/secrets/key?fieldManager=test", secret, "application/apply-patch+yaml"),
        ("POST", f"{RBAC}/namespaces/shop/roles", role, None),
        ("POST", f"{RBAC}/clusterroles", aggregated, None),
    ]

    def status(method, path, body, content_type):
        return cluster.request(method, path, body, as_user=USER, content_type=content_type)[0]

    eventually(lambda: status("GET", f"{shop}/services?watch=true&timeoutSeconds=1", None, None) == 200)
    assert [status(*request) for request in requests] == [403] * len(requests)
    eventually(lambda: b"privileges to use the aggregationRule" in cluster.audit_log.read_bytes())

    result = run("audit", str(cluster.audit_log), "--format", "json")
    assert (lacking(result), result.json["unexplained"]) == (
        [
            "delete :configmaps old @shop x1",
            "list :configmaps old @shop x1",
            "get :pods @shop x1",
            "create :secrets key @shop x1",
            "update apps:deployments/finalizers @shop x1",
            "escalate rbac.authorization.k8s.io:clusterroles x1",
            "get /metrics x1",
        ],
        [],
    )
    mending = [each["suggestion"]["text"] for each in result.json["missing"]]
    project.write({"policy/__init__.py": policy(*OPERATOR, *mending)})
    apply_policy(cluster, run)
    for request in requests:
        eventually(lambda request=request: status(*request) in (200, 201))
