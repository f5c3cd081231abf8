"""The steps by which a subject comes to act as another, or to hold more than it is bound to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from rbacgen.access.escalation.server_gates import (
    CONSTRAINED_IMPERSONATION,
    MUTATING_POLICIES,
    WEBSOCKET_CHECK,
)
from rbacgen.access.escalation.surroundings import Surroundings
from rbacgen.catalogue.checks import impersonation_modes
from rbacgen.errors import Place, RbacgenError
from rbacgen.model.conditions import ALWAYS, Condition, constant
from rbacgen.model.objects import RBAC_GROUP, Key, Rule
from rbacgen.model.origin import NOWHERE, Origin
from rbacgen.model.release import latest_release
from rbacgen.support.text import did_you_mean

# Beside subjects, a step leads to these kinds. An empty namespace or name stands for every one.
NEW_POD = "NewPod"
RUNNING_PODS = "RunningPods"
SECRETS = "Secrets"
TOKENS = "Tokens"
"""The accounts whose token Secrets the source lists."""
CONFIG_MAPS = "ConfigMaps"
BOUND_ROLE = "BoundRole"
BOUND_CLUSTER_ROLE = "BoundClusterRole"
"""Through a RoleBinding."""
CLUSTER_WIDE_ROLE = "ClusterWideRole"
LENT = "Lent"
"""What an operator does on request: the rule of that name in `LENT_RULES`."""
CONSTRAINED = "Constrained"
"""Another subject, for only some requests."""
BOOTSTRAPPERS = Key("Bootstrappers", "", "")
"""The users and groups that a bootstrap token can name."""
NODES = Key("Group", "", "system:nodes")
NODE = Key("Node", "", "")
KUBELET = Key("Kubelet", "", "")
"""What the node authorizer lets a node ask of the API server."""
ALL_RIGHTS = Key(CLUSTER_WIDE_ROLE, "", "")

LENT_RULES = {
    "pods": Rule(("create",), ("",), ("pods",)),
    "secrets": Rule(("create",), ("",), ("secrets",)),
    "sources": Rule(
        ("get",), ("source.toolkit.fluxcd.io",), ("buckets", "gitrepositories", "ocirepositories")
    ),
}
NAMESPACE_PARTS = ("namespaces", "namespaces/finalize", "namespaces/status")
"""A write to any of these can change a Namespace's labels."""

HERE, NAMED = "<namespace>", "<name>"
"""In a step's target: where the step is taken, and the name to which its permissions are limited."""


class Assumption(NamedTuple):
    default: bool
    meaning: str


ASSUMPTIONS = {
    "node-escape": Assumption(True, "a pod that mounts the host or is privileged takes over its node"),
    "privileged-pods": Assumption(True, "a namespace with no Pod Security label admits privileged pods"),
    "node-authorizer": Assumption(True, "a node gets the tokens and secrets of the pods that it runs"),
    "interception": Assumption(True, "who sees or changes others' requests comes by their rights"),
    "aws-auth": Assumption(True, "the cluster maps IAM identities to groups through aws-auth"),
    "token-secrets": Assumption(False, "every account has a long-lived token in a secret of its namespace"),
    "unlisted-workloads": Assumption(False, "a namespace runs more workloads than the source lists for it"),
}


def check_assumption(name: str, place: Place | None = None) -> None:
    if name not in ASSUMPTIONS:
        known = f"The assumptions are {', '.join(ASSUMPTIONS)}."
        raise RbacgenError(f"unknown assumption {name}", did_you_mean(name, ASSUMPTIONS, known), place)


def assumed(choices: Mapping[str, bool]) -> frozenset[str]:
    """The assumptions that are on."""
    for name in choices:
        check_assumption(name)
    return frozenset(name for name, each in ASSUMPTIONS.items() if choices.get(name, each.default))


class Need(NamedTuple):
    """Any part of any of the rules serves. A rule's condition says in which releases it does."""

    rules: tuple[Rule, ...]
    scope: Literal["here", "cluster", "anywhere"] = "here"
    """Where it must be held: in the namespace of the step, cluster-wide, or in any namespace."""
    named: bool = False
    """Whether `resourceNames` limit the step to those names. Otherwise one name is as good as all."""
    applied: bool = False
    """Whether it is for a `create` that is limited by name, which no other need takes."""


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """Whoever meets all the needs reaches the target."""

    name: str
    summary: str
    """What its taker does, after "it can"."""
    needs: tuple[Need, ...]
    target: Key
    assumes: str = ""
    """What it rests on outside RBAC: one of `ASSUMPTIONS`."""
    namespaces: tuple[str, ...] = ()
    """Where it can be taken. Empty for any namespace."""
    origin: Origin = NOWHERE
    """Its condition says when the step exists."""
    given: Callable[[Surroundings, str, str], Condition] | None = None
    """When it can be taken in a namespace and on a name, if that depends on more than permissions."""
    known_by: tuple[Key, Key] | None = None
    """Of an operator's step: the binding and the subject, if they are the only sign of that operator."""


def only_creates(rule: Rule) -> bool:
    """Whether its requests are POSTs to a collection, which carry no name."""
    return rule.verbs == ("create",) and not any("/" in resource for resource in rule.resources)


def by_server_side_apply(known: Iterable[Step]) -> Iterator[Step]:
    """The steps again, for who may create only certain names: a PATCH has a name, and can create."""
    for step in known:
        for at, need in enumerate(step.needs):
            creating = [
                replace(rule, verbs=("create",)) for rule in need.rules if _creates_only_by_post(rule)
            ]
            if creating:
                patching = need._replace(rules=tuple(replace(rule, verbs=("patch",)) for rule in creating))
                both = (need._replace(rules=tuple(creating), applied=True), patching)
                yield replace(step, needs=(*step.needs[:at], *both, *step.needs[at + 1 :]))


def _creates_only_by_post(rule: Rule) -> bool:
    return "create" in rule.verbs and "patch" not in rule.verbs and not all("/" in r for r in rule.resources)


def _rule(verbs: str, group: str, resources: str, *names: str, when: Condition = ALWAYS) -> Rule:
    return Rule(
        tuple(verbs.split()), (group,), tuple(resources.split()), names, origin=Origin(condition=when)
    )


def _here(*rules: Rule, named: bool = False) -> Need:
    return Need(rules, "here", named)


def _cluster(*rules: Rule, named: bool = False) -> Need:
    return Need(rules, "cluster", named)


def _workloads(verbs: str, *more: Rule) -> Need:
    return _here(
        _rule(verbs, "", "pods replicationcontrollers"),
        _rule(verbs, "apps", "daemonsets deployments replicasets statefulsets"),
        _rule(verbs, "batch", "cronjobs jobs"),
        *more,
    )


def _change_host_workload(kind: str, group: str) -> Step:
    return Step(
        "host-workload",
        f"change a {kind} that has the host",
        (_here(_rule(_CHANGE, group, f"{kind.lower()}s"), named=True),),
        NODE,
        "node-escape",
        given=lambda around, namespace, name: around.has_host_workload(namespace, name, kind),
    )


def _is_nameless(_: Surroundings, _namespace: str, name: str) -> Condition:
    """A POST has no name, so the server asks for `escalate` on no name."""
    return constant(not name)


def _is_bootstrap_token(_: Surroundings, _namespace: str, name: str) -> Condition:
    return constant(not name or name.startswith("bootstrap-token-"))


def _approval(signer: str) -> tuple[Need, ...]:
    return (
        _REQUEST_CERTIFICATE,
        _cluster(_rule(_CHANGE, _CERTIFICATES, "certificatesigningrequests/approval")),
        _cluster(_rule("approve", _CERTIFICATES, "signers", f"kubernetes.io/{signer}", "kubernetes.io/*")),
    )


_CHANGE, _WRITE = "patch update", "create patch update"
_ADMISSION, _CERTIFICATES = "admissionregistration.k8s.io", "certificates.k8s.io"
_READ_SECRETS = _rule("get list watch patch delete deletecollection", "", "secrets")
"""A patch is answered with the whole object. So is a delete that orphans, even in a dry run."""
_REQUEST_CERTIFICATE = _cluster(_rule("create", _CERTIFICATES, "certificatesigningrequests"))
_ANY_POD = _workloads(_WRITE)
_DEBUG = _rule(_CHANGE, "", "pods/ephemeralcontainers")
_ANY_CONTAINER = _workloads(_WRITE, _DEBUG)
_EXEC = (
    _rule("create", "", "pods/attach pods/exec"),
    # A WebSocket is opened with a GET, for which nothing more is asked without this gate.
    _rule("get", "", "pods/attach pods/exec", when=~WEBSOCKET_CHECK),
)
_WORKLOAD_KINDS = {
    "ReplicationController": "",
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"), "apps"),
    **dict.fromkeys(("CronJob", "Job"), "batch"),
}
_WRITE_BINDINGS = _here(_rule(_WRITE, RBAC_GROUP, "rolebindings"))
_ESCALATE_CLUSTER_ROLES = _cluster(_rule("escalate", RBAC_GROUP, "clusterroles"), named=True)
_ACCOUNT, _ANY_ACCOUNT = Key("ServiceAccount", HERE, NAMED), Key("ServiceAccount", HERE, "")
_POD = Key(NEW_POD, HERE, "")

STEPS = (
    Step("run-pod", "run a pod", (_workloads("create"),), _POD),
    Step("change-workload", "change what a pod runs", (_workloads(_CHANGE),), _POD),
    Step("exec", "run a command in a pod", (_here(*_EXEC, named=True),), Key(RUNNING_PODS, HERE, NAMED)),
    *(
        Step("ephemeral-container", "add a container to a pod", (_here(_DEBUG, named=True),), target)
        # The new container's environment may refer to any secret.
        for target in (Key(RUNNING_PODS, HERE, NAMED), Key(SECRETS, HERE, ""))
    ),
    Step(
        "list-secrets",
        "get whole objects in answer",
        (_here(_rule("list watch patch delete deletecollection", "", "secrets"), named=True),),
        Key(SECRETS, HERE, NAMED),
    ),
    Step(
        "node-proxy",
        "run a command through a kubelet",
        (_cluster(_rule("create get", "", "nodes/proxy")),),
        Key(RUNNING_PODS, "", ""),
    ),
    Step(
        "create-token",
        "make a token",
        (_here(_rule("create", "", "serviceaccounts/token"), named=True),),
        _ACCOUNT,
    ),
    Step(
        "token-secret",
        "have a token written into a secret, read it",
        (_here(_rule("create", "", "secrets")), _here(_READ_SECRETS)),
        _ANY_ACCOUNT,
    ),
    Step(
        "repoint-token",
        "point a token Secret at another account, read it",
        (_here(_rule(_CHANGE, "", "secrets"), named=True), _here(_READ_SECRETS, named=True)),
        _ANY_ACCOUNT,
        given=Surroundings.has_token,
    ),
    Step("read-token", "read a token", (_here(_READ_SECRETS),), _ANY_ACCOUNT, "token-secrets"),
    Step(
        "read-token",
        "read a token",
        # Any other way to read one leads to `get` first.
        (_here(_rule("get", "", "secrets"), named=True),),
        Key(TOKENS, HERE, NAMED),
        given=Surroundings.has_token,
    ),
    Step(
        "bootstrap-token",
        "write or read a bootstrap token",
        (_here(_rule(f"get {_WRITE}", "", "secrets"), named=True),),
        BOOTSTRAPPERS,
        namespaces=("kube-system",),
        given=_is_bootstrap_token,
    ),
    Step(
        "impersonate-account",
        "impersonate",
        (_here(_rule("impersonate", "", "serviceaccounts"), named=True),),
        _ACCOUNT,
    ),
    Step(
        "impersonate-user",
        "impersonate",
        (_cluster(_rule("impersonate", "", "users"), named=True),),
        Key("User", "", NAMED),
    ),
    Step(
        "impersonate-group",
        "impersonate",
        (_cluster(_rule("impersonate", "", "groups"), named=True),),
        Key("Group", "", NAMED),
    ),
    Step(
        "impersonate-node",
        "impersonate",
        (_cluster(_rule("impersonate", "", "groups", NODES.name)),),
        NODE,
        "node-authorizer",
    ),
    Step(
        "bind",
        "bind a role to itself",
        (_WRITE_BINDINGS, _here(_rule("bind", RBAC_GROUP, "clusterroles"), named=True)),
        Key(BOUND_CLUSTER_ROLE, HERE, NAMED),
    ),
    Step(
        "bind",
        "bind a role to itself",
        (_WRITE_BINDINGS, _here(_rule("bind", RBAC_GROUP, "roles"), named=True)),
        Key(BOUND_ROLE, HERE, NAMED),
    ),
    Step(
        "bind-cluster-wide",
        "bind a role to itself",
        (
            _cluster(_rule(_WRITE, RBAC_GROUP, "clusterrolebindings")),
            _cluster(_rule("bind", RBAC_GROUP, "clusterroles"), named=True),
        ),
        Key(CLUSTER_WIDE_ROLE, "", NAMED),
    ),
    *(
        Step(
            "escalate",
            "write any rule into a Role",
            tuple(_here(_rule(verbs, RBAC_GROUP, "roles"), named=True) for verbs in (writing, "escalate")),
            Key(BOUND_CLUSTER_ROLE, HERE, ""),
            given=given,
        )
        for writing, given in ((_CHANGE, None), ("create", _is_nameless))
    ),
    Step(
        "escalate-cluster-wide",
        "change a ClusterRole's rules, aggregation labels or selectors",
        (_cluster(_rule(_CHANGE, RBAC_GROUP, "clusterroles"), named=True), _ESCALATE_CLUSTER_ROLES),
        ALL_RIGHTS,
    ),
    Step(
        "aggregate",
        "make a ClusterRole whose labels or selectors feed any rule to another",
        (_cluster(_rule("create", RBAC_GROUP, "clusterroles"), named=True), _ESCALATE_CLUSTER_ROLES),
        ALL_RIGHTS,
        given=_is_nameless,
    ),
    Step(
        "client-certificate",
        "approve a certificate for any name",
        _approval("kube-apiserver-client"),
        ALL_RIGHTS,
    ),
    *(
        Step("node-certificate", "get a node's certificate", needs, NODE, "node-authorizer")
        for needs in (
            _approval("kube-apiserver-client-kubelet"),
            (
                _REQUEST_CERTIFICATE,
                _cluster(_rule("create", _CERTIFICATES, "certificatesigningrequests/nodeclient")),
            ),
        )
    ),
    Step(
        "admission-webhook",
        "see or change what others write",
        (
            _cluster(
                _rule(_WRITE, _ADMISSION, "mutatingwebhookconfigurations validatingwebhookconfigurations"),
                _rule(_WRITE, _ADMISSION, "mutatingadmissionpolicies", when=MUTATING_POLICIES),
            ),
        ),
        ALL_RIGHTS,
        "interception",
    ),
    Step(
        "api-service",
        "answer for an API group",
        (_cluster(_rule(_WRITE, "apiregistration.k8s.io", "apiservices")),),
        ALL_RIGHTS,
        "interception",
    ),
    Step(
        "privileged-pod",
        "run a privileged pod",
        (_ANY_CONTAINER,),
        NODE,
        "node-escape",
        given=Surroundings.admits_privileged,
    ),
    Step(
        "host-workload",
        "enter or change a pod that has the host",
        (_here(*_EXEC, _DEBUG, _rule(_CHANGE, "", "pods"), named=True),),
        NODE,
        "node-escape",
        given=Surroundings.has_host_pod,
    ),
    *(_change_host_workload(*each) for each in _WORKLOAD_KINDS.items()),
    Step(
        "persistent-volume",
        "mount a node's files in a pod",
        (_cluster(_rule("create", "", "persistentvolumes")), _ANY_POD._replace(scope="anywhere")),
        NODE,
        "node-escape",
    ),
    Step(
        "pod-security-label",
        "lift Pod Security, run a privileged pod",
        (_here(_rule(_CHANGE, "", " ".join(NAMESPACE_PARTS))), _ANY_CONTAINER),
        NODE,
        "node-escape",
    ),
    Step(
        "openshift-group",
        "join a group",
        (_cluster(_rule(_WRITE, "user.openshift.io", "groups"), named=True),),
        Key("Group", "", NAMED),
    ),
    *(
        Step("aws-auth", "map itself to any group", needs, ALL_RIGHTS, "aws-auth", ("kube-system",))
        for needs in (
            (_here(_rule(_CHANGE, "", "configmaps", "aws-auth")),),
            (
                _here(_rule("delete deletecollection", "", "configmaps", "aws-auth")),
                _here(_rule("create", "", "configmaps")),
            ),
        )
    ),
)

_IMPERSONATED = {
    "serviceaccounts": _ACCOUNT,
    "users": Key("User", "", NAMED),
    "groups": Key("Group", "", NAMED),
    "nodes": KUBELET,
}
CONSTRAINED_STEPS = {
    Step(
        "impersonate-constrained",
        "impersonate for some requests",
        ((_here if mode.namespaced else _cluster)(_rule(mode.verb, mode.group, resource), named=True),),
        _IMPERSONATED[resource],
        origin=Origin(condition=CONSTRAINED_IMPERSONATION),
    ): mode.name
    for mode in impersonation_modes(latest_release())
    for resource in mode.resources
    if resource in _IMPERSONATED
}
"""With their modes. Each gives what the target holds and its taker has `impersonate-on:MODE:VERB` for."""
