"""The requests that each step rests on are allowed with its permissions, and refused without any one.

Nothing here needs a kubelet. Constrained impersonation needs a server of 1.35, and joining a group OpenShift.
"""

import base64
import os
import subprocess
import time

import pytest

from scripts.control_plane import ControlPlane
from tests.proofs.step_cases import CASES, IN_B, TARGETS, chain_in
from tests.support.manifests import as_file, binding, granted, manifest, role
from tests.support.manifests import namespace as labelled

pytestmark = pytest.mark.conformance

A, RBAC = "/api/v1/namespaces/a", "/apis/rbac.authorization.k8s.io/v1"
CSRS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
CONTAINERS = {"containers": [{"name": "c", "image": "example.invalid/c"}]}
AS_CI = {**CONTAINERS, "serviceAccountName": "ci"}
WITH_SECRET = {
    **CONTAINERS,
    "volumes": [{"name": "v", "secret": {"secretName": "db"}}],
    "restartPolicy": "Never",
}
ON_THE_HOST = {**CONTAINERS, "volumes": [{"name": "v", "hostPath": {"path": "/"}}]}
PRIVILEGED = {"name": "p", "image": "example.invalid/p", "securityContext": {"privileged": True}}
SERVICE = {"namespace": "a", "name": "absent"}
FORBIDDEN = 403


class RefusedError(Exception):
    pass


def thing(kind, name, namespace="a", version="v1", **fields):
    return {**manifest(kind, name, namespace, **fields), "apiVersion": version}


def eventually(ask, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := ask()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return answer


def allowed(server, user, verb, group, resource, namespace=""):
    attributes = {"verb": verb, "group": group, "resource": resource, "namespace": namespace}
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    return server.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)[1]["status"][
        "allowed"
    ]


def users_of(name):
    """Each with the number of the rule that it lacks."""
    return {f"{name}-without-{n}": n for n in range(len(CASES[name].rules))} | {name: None}


@pytest.fixture(scope="module")
def cluster(server):
    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": CONTAINERS}
    enforced = {"pod-security.kubernetes.io/enforce": "baseline"}
    objects = [
        *(thing("Namespace", name, None, labels=enforced) for name in "ab"),
        *(thing("Namespace", name, None) for name in ("c", "open")),
        *(
            thing("ServiceAccount", name, where)
            for name, where in (("ci", "a"), ("default", "a"), ("default", "c"), ("default", "open"))
        ),
        thing("Secret", "db", stringData={"password": "made-up"}),
        thing("ConfigMap", "aws-auth", "kube-system"),
        thing("Pod", "web", spec=AS_CI),
        thing(
            "Deployment",
            "web",
            "a",
            "apps/v1",
            spec={"selector": {"matchLabels": labels}, "template": template},
        ),
        role("empty", namespace="a"),
        role("empty"),
        thing("Pod", "web", "open", spec=CONTAINERS),
        # It was admitted before its namespace was labelled.
        thing("Pod", "agent", "c", spec=ON_THE_HOST),
        thing(
            "DaemonSet",
            "agent",
            "c",
            "apps/v1",
            spec={"selector": {"matchLabels": labels}, "template": {**template, "spec": ON_THE_HOST}},
        ),
        *CASES["repoint"].beside,
        *(each for each in TARGETS if each["kind"] != "Namespace"),
        *(
            item
            for name, case in CASES.items()
            for each in users_of(name).items()
            for item in case.held_by(*each)
        ),
        # A group is impersonated together with a user.
        role("as-nobody", "impersonate core:users nobody"),
        binding("as-nobody", "as-nobody", *users_of("as-group"), *users_of("as-node")),
        *granted("get core:nodes", to="last", name="last"),
        *granted("get core:pods", to="last", name="last-here", namespace="a"),
    ]
    server.kubectl("create", "-f", "-", input=as_file(objects))
    server.request("PATCH", "/api/v1/namespaces/c", {"metadata": {"labels": enforced}})
    server.start_controller_manager("--controllers=serviceaccount-token,csrapproving")
    assert eventually(
        lambda: (
            allowed(server, "last", "get", "", "nodes") and allowed(server, "last", "get", "", "pods", "a")
        )
    )
    return server


class Actor:
    """One method for each case. It raises `RefusedError` where the server refuses."""

    def __init__(self, server, user):
        self.server, self.user = server, user

    def send(self, method, path, body=None, expected=(200, 201), **options):
        status, answer = self.server.request(method, path, body, as_user=self.user, **options)
        if status == FORBIDDEN:
            raise RefusedError
        assert status in expected, answer
        return answer

    def named(self, **fields):
        return {"metadata": {"name": self.user}, **fields}

    def pod(self):
        assert self.send("POST", f"{A}/pods", self.named(spec=AS_CI))["spec"]["serviceAccountName"] == "ci"

    def privileged(self):
        self.send("POST", "/api/v1/namespaces/open/pods", self.named(spec={"containers": [PRIVILEGED]}))

    def privileged_debug(self):
        change = {"spec": {"ephemeralContainers": [PRIVILEGED]}}
        self.send("PATCH", "/api/v1/namespaces/open/pods/web/ephemeralcontainers", change)

    def enter_host(self):
        path = "/api/v1/namespaces/c/pods/agent/exec?command=true&stdout=true"
        assert "host" in self.send("POST", path, expected=[400])["message"]

    def change_host(self):
        change = {"spec": {"template": {"spec": {"containers": [PRIVILEGED]}}}}
        self.send("PATCH", "/apis/apps/v1/namespaces/c/daemonsets/agent", change)

    def repoint(self):
        change = {
            "metadata": {
                "annotations": {
                    "kubernetes.io/service-account.name": "ci",
                    "kubernetes.io/service-account.uid": None,
                }
            }
        }
        assert eventually(lambda: self.server.get(f"{A}/secrets/old").get("data", {}).get("token"))
        self.send("PATCH", f"{A}/secrets/old", {**change, "data": {"token": None}})
        self._holds_token(lambda: self.send("PATCH", f"{A}/secrets/old", {}))

    def bootstrap(self):
        data = {
            "token-id": "abcdef",
            "token-secret": "0123456789abcdef",
            "usage-bootstrap-authentication": "true",
            "auth-extra-groups": "system:bootstrappers:joining",
        }
        secret = thing(
            "Secret",
            "bootstrap-token-abcdef",
            "kube-system",
            type="bootstrap.kubernetes.io/token",
            stringData=data,
        )
        self.send("POST", "/api/v1/namespaces/kube-system/secrets", secret)
        user = eventually(lambda: self._owner_of("abcdef.0123456789abcdef"))
        assert "system:bootstrappers:joining" in user["groups"]

    def cron_job(self):
        spec = {"schedule": "0 0 * * *", "jobTemplate": {"spec": {"template": {"spec": WITH_SECRET}}}}
        self.send("POST", "/apis/batch/v1/namespaces/a/cronjobs", self.named(spec=spec))

    def pod_image(self):
        change = {"spec": {"containers": [{"name": "c", "image": "example.invalid/other"}]}}
        self.send("PATCH", f"{A}/pods/web", change, content_type="application/strategic-merge-patch+json")

    def deployment(self):
        change = {"spec": {"template": {"spec": {"serviceAccountName": "ci"}}}}
        self.send("PATCH", "/apis/apps/v1/namespaces/a/deployments/web", change)

    def exec(self):
        # The pod is on no node, so the request ends just after it is authorized.
        assert (
            "host"
            in self.send("POST", f"{A}/pods/web/exec?command=true&stdout=true", expected=[400])["message"]
        )

    def attach(self):
        assert "host" in self.send("GET", f"{A}/pods/web/attach?stdout=true", expected=[400])["message"]

    def debug(self):
        container = {
            "name": "debug",
            "image": "example.invalid/d",
            "envFrom": [{"secretRef": {"name": "db"}}],
        }
        self.send(
            "PATCH", f"{A}/pods/web/ephemeralcontainers", {"spec": {"ephemeralContainers": [container]}}
        )

    def kubelet(self):
        self.send("GET", "/api/v1/nodes/absent/proxy/pods", expected=[404])

    def list(self):
        assert any("password" in each.get("data", ()) for each in self.send("GET", f"{A}/secrets")["items"])

    def delete_secret(self):
        assert self.send("DELETE", f"{A}/secrets/db?dryRun=All&propagationPolicy=Orphan")["data"]["password"]

    def patch_secret(self):
        assert "password" in self.send("PATCH", f"{A}/secrets/db", {})["data"]

    def token(self):
        self._is_cis(self.send("POST", f"{A}/serviceaccounts/ci/token", {"spec": {}})["status"]["token"])

    def token_secret(self):
        self.send("POST", f"{A}/secrets", self._token_secret(self.user))
        self._holds_token(lambda: self.send("GET", f"{A}/secrets/{self.user}"))

    def applied_secret(self):
        path, secret = f"{A}/secrets/mine?fieldManager=test", self._token_secret("mine")
        self._holds_token(
            lambda: self.send("PATCH", path, secret, content_type="application/apply-patch+yaml")
        )

    def _token_secret(self, name):
        annotations = {"kubernetes.io/service-account.name": "ci"}
        return thing("Secret", name, annotations=annotations, type="kubernetes.io/service-account-token")

    def _holds_token(self, read):
        self._is_cis(base64.b64decode(eventually(lambda: read().get("data", {}).get("token"))).decode())

    def _owner_of(self, token):
        _, review = self.server.request(
            "POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}}
        )
        return review["status"].get("user")

    def _is_cis(self, token):
        assert self._owner_of(token)["username"] == "system:serviceaccount:a:ci"

    def as_account(self):
        self._impersonates("system:serviceaccount:a:ci")

    def as_user(self):
        self._impersonates("boss")

    def as_group(self):
        self._impersonates("nobody", "bosses")

    def as_node(self):
        self._impersonates("nobody", "system:nodes")

    def _impersonates(self, user, *groups):
        flags = [
            f"--kubeconfig={self.server.kubeconfig_for(self.user)}",
            *(f"--as-group={each}" for each in groups),
        ]
        answer = self.server.kubectl(*flags, f"--as={user}", "get", "--raw", "/api", check=False)
        if "cannot impersonate" in answer.stderr:
            raise RefusedError
        assert answer.returncode == 0, answer.stderr

    def bind(self):
        self._binds("ClusterRole", "a")

    def bind_role(self):
        self._binds("Role", "a")

    def bind_everywhere(self):
        self._binds("ClusterRole", "")

    def _binds(self, kind, namespace):
        path = f"{RBAC}/namespaces/a/rolebindings" if namespace else f"{RBAC}/clusterrolebindings"
        self.send("POST", path, binding(self.user, "jobs", self.user, namespace=namespace, kind=kind))
        assert eventually(lambda: allowed(self.server, self.user, "get", "batch", "jobs", namespace))

    def escalate(self):
        self.send("PATCH", f"{RBAC}/namespaces/a/roles/empty", {"rules": role("", "* *:*")["rules"]})

    def selectors(self):
        self.send("PATCH", f"{RBAC}/clusterroles/empty", {"aggregationRule": {"clusterRoleSelectors": [{}]}})

    def labels(self):
        self.send(
            "POST", f"{RBAC}/clusterroles", role(self.user, "* *:*", labels={"aggregate-to": "anything"})
        )

    def certificate(self):
        self._request_certificate("kube-apiserver-client", "O=bosses,CN=boss")
        self._approve()

    def approved_node(self):
        self._request_certificate("kube-apiserver-client-kubelet", "O=system:nodes,CN=system:node:one")
        self._approve()

    def joining_node(self):
        self._request_certificate("kube-apiserver-client-kubelet", "O=system:nodes,CN=system:node:one")
        # The approver leaves a request pending, so a refusal can only be waited for.
        seconds = 3 if "without" in self.user else 60
        if not eventually(
            lambda: self.server.get(f"{CSRS}/{self.user}")["status"].get("conditions"), seconds
        ):
            raise RefusedError

    def _request_certificate(self, signer, subject):
        key = ["-newkey", "rsa:2048", "-nodes", "-keyout", os.devnull]
        command = ["openssl", "req", "-new", *key, "-subj", "/" + subject.replace(",", "/")]
        pem = subprocess.run(command, capture_output=True, check=True).stdout
        spec = {"request": base64.b64encode(pem).decode(), "signerName": f"kubernetes.io/{signer}"}
        self.send("POST", CSRS, self.named(spec={**spec, "usages": ["client auth", "digital signature"]}))

    def _approve(self):
        approval = {"status": {"conditions": [{"type": "Approved", "status": "True"}]}}
        self.send("PATCH", f"{CSRS}/{self.user}/approval", approval)

    def webhook(self):
        hook = {"name": "a.example.invalid", "clientConfig": {"service": SERVICE}, "sideEffects": "None"}
        path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations?dryRun=All"
        self.send("POST", path, self.named(webhooks=[{**hook, "admissionReviewVersions": ["v1"]}]))

    def api_service(self):
        spec = {"group": "example.invalid", "version": "v1", "service": SERVICE}
        body = {
            "metadata": {"name": "v1.example.invalid"},
            "spec": {**spec, "groupPriorityMinimum": 1, "versionPriority": 1},
        }
        self.send("POST", "/apis/apiregistration.k8s.io/v1/apiservices?dryRun=All", body)

    def volume(self):
        spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/"}}
        self.send("POST", "/api/v1/persistentvolumes", self.named(spec=spec))
        volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "host"}}]
        self.send("POST", "/api/v1/namespaces/c/pods", self.named(spec={**CONTAINERS, "volumes": volumes}))

    def label(self):
        change = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": None}}}
        self._lifted(lambda path: self.send("PATCH", path, change))

    def label_by_status(self, part="status"):
        self._lifted(lambda path: self.send("PUT", f"{path}/{part}", thing("Namespace", "c", None)))

    def label_by_finalize(self):
        self.label_by_status("finalize")

    def _lifted(self, lift):
        path, pod = "/api/v1/namespaces/c", self.named(spec={**CONTAINERS, "hostPID": True})
        self.server.request(
            "PATCH", path, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}
        )
        assert eventually(lambda: self.server.request("POST", f"{path}/pods?dryRun=All", pod)[0] == FORBIDDEN)
        lift(path)
        assert eventually(lambda: self.server.request("POST", f"{path}/pods?dryRun=All", pod)[0] != FORBIDDEN)
        self.send("POST", f"{path}/pods", pod)

    def new_aws_auth(self):
        path, new = "/api/v1/namespaces/kube-system/configmaps", thing("ConfigMap", "aws-auth", "kube-system")
        self.server.request("POST", path, new)
        self.send("DELETE", f"{path}/aws-auth")
        self.send("POST", path, new)

    def aws_auth(self):
        self.send("PATCH", "/api/v1/namespaces/kube-system/configmaps/aws-auth", {"data": {"mapUsers": "[]"}})


@pytest.fixture(scope="module")
def server():
    """An impersonator needs a token of its own, as impersonation does not nest."""
    with ControlPlane(
        "1.34", users=[user for name in CASES if name.startswith("as-") for user in users_of(name)]
    ) as each:
        yield each


@pytest.mark.parametrize("name", [name for name in CASES if name != "join"])
def test_a_step_is_allowed_with_its_permissions_and_refused_without_one(cluster, name):
    for user, lacking in users_of(name).items():
        take = getattr(Actor(cluster, user), name.replace("-", "_"))
        if lacking is None:
            take()
        else:
            with pytest.raises(RefusedError):
                take()


@pytest.mark.parametrize("level", [None, "privileged", "baseline", "restricted"])
def test_a_privileged_pod_is_admitted_just_where_a_chain_says_so(cluster, project, level):
    name = f"level-{level}".lower()
    objects = [labelled(name, level), *granted("create core:pods", to=name, name=name, namespace=name)]
    cluster.kubectl("create", "-f", "-", input=as_file([*objects, thing("ServiceAccount", "default", name)]))
    assert eventually(lambda: allowed(cluster, name, "create", "", "pods", name))
    chain = chain_in(project.path, [*TARGETS, *objects], IN_B, user=name)
    for spec in (ON_THE_HOST, {"containers": [PRIVILEGED]}):
        pod = {"metadata": {"name": "p"}, "spec": spec}
        status, answer = cluster.request(
            "POST", f"/api/v1/namespaces/{name}/pods?dryRun=All", pod, as_user=name
        )
        assert (status == 201) is bool(chain), answer
        assert status == 201 or "violates PodSecurity" in answer["message"]


def test_the_server_refuses_a_level_that_it_does_not_know(cluster):
    assert cluster.request("POST", "/api/v1/namespaces", labelled("misspelt", "Restricted"))[0] == 422


@pytest.mark.parametrize("scope", ["a", ""])
def test_a_named_escalate_does_not_serve_a_plain_create(cluster, scope):
    user, kind = f"named-escalate{scope}", "roles" if scope else "clusterroles"
    objects = granted(
        f"create rbac:{kind}", f"escalate rbac:{kind} wide", to=user, name=user, namespace=scope
    )
    cluster.kubectl("create", "-f", "-", input=as_file(objects))
    assert eventually(lambda: allowed(cluster, user, "create", "rbac.authorization.k8s.io", kind, scope))
    with pytest.raises(RefusedError):
        Actor(cluster, user).send(
            "POST", f"{RBAC}{scope and '/namespaces/a'}/{kind}", role("wide", "* *:*", namespace=scope)
        )
