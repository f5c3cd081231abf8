"""For each step, the least that it takes and something that it leads to.

A rule that begins with `here` is bound in the namespace `a`, or in the one that the case names.
"""

from typing import NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation import ADMIN, Goal
from rbacgen.model.matching import Request
from rbacgen.sources.reach import escalation_graph
from rbacgen.sources.source import Options
from rbacgen.sources.views import view
from tests.support.manifests import as_file, binding, granted, manifest, namespace, role

CSR = "certificates.k8s.io:certificatesigningrequests"
IN_B = Goal.of(Request("get", "batch", "jobs", namespace="b"))
"""What `a/ci`, `boss` and `bosses` hold."""
IN_A = Goal.of(Request("get", "batch", "jobs", namespace="a"))
SECRETS = Goal.of(Request("get", "", "secrets", name="db", namespace="a"))
TARGETS = [
    *map(namespace, "abc"),
    role("jobs", "get batch:jobs"),
    role("jobs", "get batch:jobs", namespace="a"),
    binding("jobs", "jobs", "ServiceAccount/a/ci", "boss", "Group/bosses", namespace="b"),
]


class Case(NamedTuple):
    step: str
    rules: tuple[str, ...]
    goal: Goal = IN_B
    namespace: str = "a"
    beside: tuple[dict, ...] = ()
    """What else the source has to hold."""

    def held_by(self, user, without=None):
        """Each rule has a role and a binding of its own."""
        for number, text in enumerate(self.rules):
            scope = self.namespace if text.startswith("here ") else ""
            if number != without:
                yield from granted(
                    text.removeprefix("here "), to=user, name=f"{user}-{number}", namespace=scope
                )


_HOST_POD = {
    "containers": [{"name": "c", "image": "i"}],
    "volumes": [{"name": "v", "hostPath": {"path": "/"}}],
}
_AGENT = manifest("DaemonSet", "agent", "c", spec={"template": {"spec": _HOST_POD}}) | {
    "apiVersion": "apps/v1"
}
_TOKEN = manifest("Secret", "old", "a", annotations={"kubernetes.io/service-account.name": "default"})
_TOKEN |= {"apiVersion": "v1", "type": "kubernetes.io/service-account-token"}
_JOINING = binding("joining", "jobs", "Group/system:bootstrappers:joining", namespace="b")

CASES = {
    "privileged": Case("privileged-pod", ("here create core:pods",), namespace="open"),
    "privileged-debug": Case(
        "privileged-pod", ("here patch core:pods/ephemeralcontainers",), namespace="open"
    ),
    "enter-host": Case("host-workload", ("here create core:pods/exec",), namespace="c", beside=(_AGENT,)),
    "change-host": Case(
        "host-workload", ("here patch apps:daemonsets agent",), namespace="c", beside=(_AGENT,)
    ),
    "repoint": Case("repoint-token", ("here patch core:secrets old",), beside=(_TOKEN,)),
    "bootstrap": Case(
        "bootstrap-token", ("here create core:secrets",), namespace="kube-system", beside=(_JOINING,)
    ),
    "join": Case("openshift-group", ("patch user.openshift.io:groups bosses",)),
    "pod": Case("run-pod", ("here create core:pods",)),
    "cron-job": Case("run-pod", ("here create batch:cronjobs",), SECRETS),
    "pod-image": Case("change-workload", ("here patch core:pods web",)),
    "deployment": Case("change-workload", ("here patch apps:deployments web",)),
    "exec": Case("exec", ("here create core:pods/exec",)),
    "attach": Case("exec", ("here get core:pods/attach",)),
    "debug": Case("ephemeral-container", ("here patch core:pods/ephemeralcontainers",)),
    "kubelet": Case("node-proxy", ("get core:nodes/proxy",)),
    "list": Case("list-secrets", ("here list core:secrets",), SECRETS),
    "patch-secret": Case("list-secrets", ("here patch core:secrets db",), SECRETS),
    "delete-secret": Case("list-secrets", ("here delete core:secrets db",), SECRETS),
    "token": Case("create-token", ("here create core:serviceaccounts/token ci",)),
    "token-secret": Case("token-secret", ("here create core:secrets", "here get core:secrets")),
    "applied-secret": Case("token-secret", ("here create core:secrets mine", "here patch core:secrets mine")),
    "as-account": Case("impersonate-account", ("here impersonate core:serviceaccounts ci",)),
    "as-user": Case("impersonate-user", ("impersonate core:users boss",)),
    "as-group": Case("impersonate-group", ("impersonate core:groups bosses",)),
    "as-node": Case("impersonate-node", ("impersonate core:groups system:nodes",)),
    "bind": Case("bind", ("here create rbac:rolebindings", "here bind rbac:clusterroles jobs"), IN_A),
    "bind-role": Case("bind", ("here create rbac:rolebindings", "here bind rbac:roles jobs"), IN_A),
    "bind-everywhere": Case(
        "bind-cluster-wide", ("create rbac:clusterrolebindings", "bind rbac:clusterroles jobs")
    ),
    "escalate": Case("escalate", ("here patch rbac:roles", "here escalate rbac:roles"), IN_A),
    "selectors": Case(
        "escalate-cluster-wide", ("patch rbac:clusterroles", "escalate rbac:clusterroles"), ADMIN
    ),
    "labels": Case("aggregate", ("create rbac:clusterroles", "escalate rbac:clusterroles"), ADMIN),
    "certificate": Case(
        "client-certificate",
        (
            f"create {CSR}",
            f"patch {CSR}/approval",
            "approve certificates.k8s.io:signers kubernetes.io/kube-apiserver-client",
        ),
        ADMIN,
    ),
    "approved-node": Case(
        "node-certificate",
        (
            f"create {CSR}",
            f"patch {CSR}/approval",
            "approve certificates.k8s.io:signers kubernetes.io/kube-apiserver-client-kubelet",
        ),
    ),
    "joining-node": Case("node-certificate", (f"create {CSR}", f"create {CSR}/nodeclient")),
    "webhook": Case(
        "admission-webhook", ("create admissionregistration.k8s.io:mutatingwebhookconfigurations",), ADMIN
    ),
    "api-service": Case("api-service", ("create apiregistration.k8s.io:apiservices",), ADMIN),
    "volume": Case(
        "persistent-volume", ("create core:persistentvolumes", "here create core:pods"), namespace="c"
    ),
    "label": Case(
        "pod-security-label", ("here patch core:namespaces", "here create core:pods"), namespace="c"
    ),
    **{
        f"label-by-{part}": Case(
            "pod-security-label",
            (f"here update core:namespaces/{part}", "here create core:pods"),
            namespace="c",
        )
        for part in ("status", "finalize")
    },
    "new-aws-auth": Case(
        "aws-auth",
        ("here delete core:configmaps aws-auth", "here create core:configmaps"),
        ADMIN,
        "kube-system",
    ),
    "aws-auth": Case("aws-auth", ("here patch core:configmaps aws-auth",), ADMIN, "kube-system"),
}


def chain_in(folder, objects, goal, user="ann", release=None):
    (folder / "rbac.yaml").write_text(as_file(objects))
    graph = escalation_graph(
        view([str(folder / "rbac.yaml")], Options(release, project=folder)), all_settings=False
    )
    return graph.reached_from(Identity.authenticated(user)).chain(goal)
