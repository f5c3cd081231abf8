"""The permissions that lead to more than they say, and how grave each is in each scope.

A permission is judged by itself, so the answer does not depend on how rules are split.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from rbacgen.catalogue import BUNDLED_RELEASES, bundled, checks
from rbacgen.model.conditions import ALWAYS, Condition, Since
from rbacgen.model.matching import Permission, covers, meet, size
from rbacgen.model.objects import (
    ACCOUNTS,
    ANONYMOUS,
    AUTHENTICATED,
    MASTERS,
    RBAC_GROUP,
    UNAUTHENTICATED,
    Key,
    Rule,
)
from rbacgen.model.permission_set import SourcedRule
from rbacgen.model.release import Release
from rbacgen.model.space import Witness

Scope = Literal["cluster", "kube-system", "namespace"]
"""Where a rule is granted. What runs in kube-system can take over the cluster, so it counts apart."""
Gravity = Literal["warning", "note"]

CLUSTER_ADMIN = "cluster-admin"
WILDCARD = "wildcard"
SUMMARIES = {
    CLUSTER_ADMIN: "A subject may do anything to anything",
    WILDCARD: "A wildcard grants whatever is added later, too",
    "read-secrets": "A subject can read every secret in its scope",
    "escalate": "A subject can write roles beyond its own rights",
    "bind": "A subject can bind roles beyond its own rights",
    "impersonate": "A subject can act as others",
    "pod-exec": "A subject can run commands in pods",
    "change-pods": "A subject can change the images of running pods",
    "node-proxy": "A subject can reach the kubelet's whole API",
    "create-token": "A subject can make tokens for service accounts",
    "system-workloads": "A subject can run pods in kube-system",
    "admission-control": "A subject can change webhooks or admission policies",
    "api-services": "A subject can redirect an API group to a server of its own",
    "approve-certificates": "A subject can approve certificates",
    "node-certificates": "A subject can get the client certificate of any node",
    "persistent-volumes": "A subject can make volumes of a node's own files",
    "namespace-labels": "A subject can change a namespace's Pod Security labels",
    "aws-auth": "A subject can change who may log in to an EKS cluster",
}
"""By the name of the lint check that reports the privilege."""
BROAD_SUBJECT = "broad-subject"
BROAD_SUBJECTS = {
    Key("Group", "", AUTHENTICATED): "every user and account that can log in",
    Key("Group", "", UNAUTHENTICATED): "anybody who can reach the API server",
    Key("User", "", ANONYMOUS): "anybody who can reach the API server",
    Key("Group", "", ACCOUNTS): "every pod in the cluster",
}
"""The subjects that mean everybody. Whatever they are given is a privilege."""


def is_implicit(group: Key) -> bool:
    """Whether the server itself decides who is in it."""
    return group in BROAD_SUBJECTS or (group.kind == "Group" and group.name.startswith(f"{ACCOUNTS}:"))


@cache
def websocket_check() -> checks.FurtherCheck:
    """The `create` that a WebSocket to a pod needs beside its `get`."""
    (found,) = checks.further_checks_on(BUNDLED_RELEASES[-1], "get", "", "pods/exec")
    return found


class Privilege(NamedTuple):
    check: str
    severity: Gravity
    rule: Rule
    """The piece of the rule that has it. It has no origin."""
    meaning: str
    dates: Condition = ALWAYS
    """The releases in which it is one, if no release was given."""


class HeldPrivilege(NamedTuple):
    privilege: Privilege
    source: SourcedRule
    """The whole rule, with its origin, its role and its condition."""


class _Pattern(NamedTuple):
    check: str
    wanted: Rule
    meaning: str
    scopes: tuple[Scope, ...] = ("cluster", "kube-system", "namespace")
    named: Gravity | None = "note"
    """What it is if the rule is limited by name."""
    grave_names: tuple[str, ...] = ()
    unnamed: Gravity = "warning"
    dates: Condition = ALWAYS
    named_meaning: str = ""
    """What a note on a name says, if `meaning` would overstate it."""


def _rule(verbs: str, group: str, resources: str, *names: str) -> Rule:
    return Rule(tuple(verbs.split()), (group,), tuple(resources.split()), names)


def _patterns() -> Iterator[_Pattern]:
    cluster: tuple[Scope, ...] = ("cluster",)
    system: tuple[Scope, ...] = ("cluster", "kube-system")

    # A patch, even an empty one, is answered with the object. So is a delete that orphans.
    wanted = _rule("get list patch watch delete deletecollection", "", "secrets")
    secrets = _Pattern("read-secrets", wanted, "it reads every secret there", system, named=None)
    yield from (secrets, secrets._replace(scopes=("namespace",), unnamed="note"))

    meaning = "a role that it may write can be given any permission"
    yield _Pattern("escalate", _rule("escalate", RBAC_GROUP, "clusterroles"), meaning, cluster, "warning")
    yield _Pattern("escalate", _rule("escalate", RBAC_GROUP, "roles"), meaning, named="warning")
    wanted, meaning = (
        _rule("bind", RBAC_GROUP, "clusterroles roles"),
        "it can hand out roles that it does not hold",
    )
    yield _Pattern("bind", wanted, meaning, grave_names=(CLUSTER_ADMIN,))

    meaning = "it can act with others' rights"
    yield _Pattern(
        "impersonate", _rule("impersonate", "", "groups users"), meaning, cluster, "note", (MASTERS,)
    )
    yield _Pattern("impersonate", _rule("impersonate", "", "serviceaccounts"), meaning)
    meaning = "it can act with others' rights, in the requests that its impersonate-on verbs name"
    for mode in checks.impersonation_modes(BUNDLED_RELEASES[-1]):
        kinds = " ".join(kind for kind in _IDENTITIES if kind in mode.resources)
        wanted = _rule(mode.verb, mode.group, kinds)
        pattern = _Pattern("impersonate", wanted, meaning, dates=Since(mode.since))
        yield pattern if mode.namespaced else pattern._replace(scopes=cluster)

    meaning = "it can run commands in pods"
    yield _Pattern("pod-exec", _rule("create", "", "pods/attach pods/exec"), meaning)
    yield _Pattern("pod-exec", _rule("patch update", "", "pods/ephemeralcontainers"), meaning)
    first, gate = websocket_check().since, websocket_check().gate
    meaning = f"before {first}, or with {gate} off, a get opens a shell in a pod"
    yield _Pattern("pod-exec", _rule("get", "", "pods/attach pods/exec"), meaning, dates=~Since(first))
    meaning = "a pod whose image is changed runs other code, with the same account and secrets"
    yield _Pattern("change-pods", _rule("patch update", "", "pods"), meaning, system)
    meaning = "the kubelet's API runs commands in any pod, even for a get"
    yield _Pattern("node-proxy", _rule("create get", "", "nodes/proxy"), meaning, cluster, "warning")
    meaning = "a token carries all its account's rights"
    yield _Pattern("create-token", _rule("create", "", "serviceaccounts/token"), meaning)

    meaning = "a pod in kube-system can run as any of the control plane's accounts"
    apps = "daemonsets deployments replicasets statefulsets"
    for group, made in (("", "pods replicationcontrollers"), ("apps", apps), ("batch", "cronjobs jobs")):
        yield _Pattern("system-workloads", _rule("create", group, made), meaning, system, named=None)
    for group, changed in (("", "replicationcontrollers"), ("apps", apps), ("batch", "cronjobs")):
        # Cluster-wide, a name is seldom that of a workload in kube-system.
        yield _Pattern("system-workloads", _rule("patch update", group, changed), meaning, cluster)
        yield _Pattern(
            "system-workloads", _rule("patch update", group, changed), meaning, ("kube-system",), "warning"
        )

    parts = ("webhookconfigurations", "admissionpolicies", "admissionpolicybindings")
    kinds = " ".join(stage + kind for stage in ("mutating", "validating") for kind in parts)
    wanted = _rule("create patch update delete deletecollection", "admissionregistration.k8s.io", kinds)
    yield _Pattern("admission-control", wanted, "admission sees, changes or refuses every write", cluster)
    wanted = _rule("create patch update", "apiregistration.k8s.io", "apiservices")
    yield _Pattern("api-services", wanted, "an API service receives every request for its group", cluster)

    group, meaning = "certificates.k8s.io", "a client certificate can name any user"
    clients = (
        "kubernetes.io/*",
        "kubernetes.io/kube-apiserver-client",
        "kubernetes.io/kube-apiserver-client-kubelet",
    )
    wanted = _rule("approve", group, "signers")
    signers = _Pattern("approve-certificates", wanted, meaning, cluster, "note", clients)
    yield signers._replace(named_meaning="it decides who gets that signer's certificates")
    yield _Pattern("approve-certificates", _rule("patch update", group, _APPROVAL), meaning, cluster)
    wanted = _rule("create", group, "certificatesigningrequests/nodeclient")
    meaning = "its requests for any node's certificate are approved, and a node reads its pods' secrets"
    yield _Pattern("node-certificates", wanted, meaning, cluster, named=None)

    meaning = "a hostPath volume gives a pod its node's files, past Pod Security"
    yield _Pattern(
        "persistent-volumes", _rule("create", "", "persistentvolumes"), meaning, cluster, named=None
    )
    meaning = "a namespace's labels decide whether its pods may be privileged"
    wanted = _rule("patch update", "", "namespaces namespaces/finalize namespaces/status")
    yield _Pattern("namespace-labels", wanted, meaning, grave_names=("kube-system",))
    meaning = "on EKS this ConfigMap can put any IAM role into system:masters"
    # One that was deleted can be made anew.
    wanted = _rule("patch update delete deletecollection", "", "configmaps", "aws-auth")
    yield _Pattern("aws-auth", wanted, meaning, system, "warning")


_APPROVAL = "certificatesigningrequests/approval"
_IDENTITIES = ("groups", "nodes", "serviceaccounts", "users")
_EVERYTHING = Permission("*", "*", "*")
NAMELESS_VERBS = ("create", "deletecollection", "list", "watch")


def scope_of(namespace: str | None) -> Scope:
    return "cluster" if not namespace else "kube-system" if namespace == "kube-system" else "namespace"


def privileges(
    rule: Rule, namespace: str | None = None, release: Release | None = None
) -> tuple[Privilege, ...]:
    """What a rule amounts to in a namespace, or cluster-wide. With no release, in any release."""
    return _privileges(rule, scope_of(namespace), release)


def held_privileges(
    held: Iterable[SourcedRule], namespace: str | None = None, release: Release | None = None
) -> list[HeldPrivilege]:
    """Those of each rule of a `PermissionSet`."""
    scope = scope_of(namespace)
    return [HeldPrivilege(found, each) for each in held for found in _privileges(each.rule, scope, release)]


def privilege_names(
    rules: Rule | Iterable[Rule | SourcedRule], namespace: str | None = None, release: Release | None = None
) -> tuple[str, ...]:
    """The checks that would flag any of it, at any severity. `cluster-admin` stands alone."""
    plain = (r if isinstance(r, Rule) else r.rule for r in ([rules] if isinstance(rules, Rule) else rules))
    names = {found.check for rule in plain for found in privileges(rule, namespace, release)}
    return (CLUSTER_ADMIN,) if CLUSTER_ADMIN in names else tuple(name for name in SUMMARIES if name in names)


@lru_cache(maxsize=16384)
def _privileges(rule: Rule, scope: Scope, release: Release | None) -> tuple[Privilege, ...]:
    if covers(rule, _EVERYTHING):
        meaning = "these wildcards are all that cluster-admin is, secrets and RBAC included"
        return (Privilege(CLUSTER_ADMIN, "warning", _EVERYTHING.as_rule(), meaning),)
    rule = Rule(rule.verbs, rule.groups, rule.resources, rule.names, rule.urls)
    found = list(_wildcards(rule, scope))
    any_resource = any("*" in name for name in rule.resources)
    by_group = _patterns_in(scope, release)
    groups = by_group if "*" in rule.groups else dict.fromkeys(rule.groups)
    for pattern in (each for group in groups for each in by_group.get(group, ())):
        wanted = pattern.wanted
        # It takes both halves to approve, so a wildcard that happens to reach the subresource is no sign.
        by_wildcard = any_resource and wanted.resources != (_APPROVAL,)
        if (by_wildcard or not set(wanted.resources).isdisjoint(rule.resources)) and (
            piece := meet(rule, wanted)
        ):
            for part, severity in _by_name(piece, pattern):
                if severity:
                    meaning = (severity == "note" and pattern.named_meaning) or pattern.meaning
                    found.append(Privilege(pattern.check, severity, part, meaning, pattern.dates))
    return tuple(found)


@cache
def _patterns_in(scope: Scope, release: Release | None) -> dict[str, list[_Pattern]]:
    by_group: dict[str, list[_Pattern]] = {}
    for pattern in _patterns():
        if scope in pattern.scopes and (release is None or Witness(release, {}).holds(pattern.dates)):
            settled = pattern._replace(dates=ALWAYS) if release else pattern
            by_group.setdefault(pattern.wanted.groups[0], []).append(settled)
    return by_group


def _by_name(piece: Rule, pattern: _Pattern) -> Iterator[tuple[Rule, Gravity | None]]:
    if not piece.names:
        yield piece, pattern.unnamed
        return
    # A request for a whole collection has the empty name, so a rule that lists "" allows it.
    nameless = tuple(verb for verb in piece.verbs if verb in NAMELESS_VERBS)
    whole = tuple(name for name in piece.resources if "/" not in name)
    if "" in piece.names and nameless and whole:
        yield Rule(nameless, piece.groups, whole, ("",)), pattern.unnamed
    if grave := tuple(name for name in piece.names if name in pattern.grave_names):
        yield replace(piece, names=grave), "warning"
    if others := tuple(name for name in piece.names if name and name not in grave):
        yield replace(piece, names=others), pattern.named


def _wildcards(rule: Rule, scope: Scope) -> Iterator[Privilege]:
    if not any("*" in entries for entries in (rule.verbs, rule.groups, rule.resources, rule.urls)):
        return
    for piece, grave in _starred_urls(rule, scope) if rule.urls else _starred_resources(rule, scope):
        if size(piece):
            severity: Gravity = "warning" if grave and not rule.names else "note"
            yield Privilege(WILDCARD, severity, piece, "a wildcard also covers what is added later")


def _star_and_rest(entries: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return ("*",) if "*" in entries else (), tuple(entry for entry in entries if entry != "*")


def _starred_urls(rule: Rule, scope: Scope) -> Iterator[tuple[Rule, bool]]:
    if scope == "cluster":
        any_verb, verbs = _star_and_rest(rule.verbs)
        yield Rule(any_verb, urls=rule.urls), False
        yield Rule(verbs, urls=_star_and_rest(rule.urls)[0]), False


def _starred_resources(rule: Rule, scope: Scope) -> Iterator[tuple[Rule, bool]]:
    catalogue = bundled()
    any_verb, verbs = _star_and_rest(rule.verbs)
    any_resource, resources = _star_and_rest(rule.resources)
    builtin = tuple(g for g in rule.groups if g == "*" or any(each.served for each in catalogue.in_group(g)))
    # A metrics adapter makes its resources up, so there is no list to write.
    metrics = tuple(filter(catalogue.is_open, rule.groups))
    custom = tuple(group for group in rule.groups if group not in builtin and group not in metrics)
    for groups, grave in ((builtin, True), (custom, False)):
        yield Rule(rule.verbs, groups, any_resource, rule.names), grave
        yield Rule(any_verb, groups, resources, rule.names), grave and scope == "cluster"
    yield Rule(any_verb, metrics, rule.resources, rule.names), False
    yield Rule(verbs, _star_and_rest(rule.groups)[0], resources, rule.names), False
