"""The permissions that lead to more than they say, and how grave each is in each scope."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from rbacgen.catalogue import bundled
from rbacgen.lint.finding import Check, Family, Severity
from rbacgen.model.matching import Permission, covers, overlap, permissions
from rbacgen.model.objects import MASTERS, RBAC_GROUP, Rule
from rbacgen.model.release import Release

if TYPE_CHECKING:
    from rbacgen.access.scoped import Scoped

Reach = Literal["cluster", "kube-system", "namespace"]
"""Where a rule is granted. What runs in kube-system can take over the cluster, so it counts apart."""

CLUSTER_ADMIN = "cluster-admin"
EVERYTHING = Permission("*", "*", "*")
CHANGE = ("create", "patch", "update")
WORKLOADS = (
    Rule(("create",), ("",), ("pods", "replicationcontrollers")),
    Rule(("create",), ("apps",), ("daemonsets", "deployments", "replicasets", "statefulsets")),
    Rule(("create",), ("batch",), ("cronjobs", "jobs")),
)
POD_TEMPLATES = (
    Rule(("patch", "update"), ("",), ("replicationcontrollers",)),
    Rule(("patch", "update"), ("apps",), ("daemonsets", "deployments", "replicasets", "statefulsets")),
    Rule(("patch", "update"), ("batch",), ("cronjobs",)),
)
TOKENS = Rule(("create",), ("",), ("serviceaccounts/token",))
_WEBSOCKETS_NEED_CREATE = Release(1, 35)


class Granted(NamedTuple):
    """A rule as somebody holds it."""

    rule: Rule
    reach: Reach
    release: Release | None = None

    def of(self, *wanted: Rule) -> list[Permission]:
        """What it allows of the wanted rules, each of which has one group."""
        groups = self.rule.groups
        related = [each for each in wanted if each.groups[0] in groups or "*" in groups]
        if related and not any("*" in name for name in self.rule.resources):
            related = [each for each in related if not set(each.resources).isdisjoint(self.rule.resources)]
        return [permission for each in related for permission in overlap(self.rule, each)]

    def unless_named(self, *grave_names: str) -> Severity:
        names = self.rule.names
        return "warning" if not names or any(name in grave_names for name in names) else "note"


class Power(NamedTuple):
    """Permissions, and what they amount to."""

    held: Iterable[Permission]
    meaning: str
    severity: Severity = "warning"


PRIVILEGES: Family[Granted, Power] = Family()
"""They see the rules that have a wildcard or one of Kubernetes' own groups."""


@PRIVILEGES.check(CLUSTER_ADMIN, "warning", "A subject may do anything to anything")
def cluster_admin(granted: Granted) -> Iterator[Power]:
    if covers(granted.rule, EVERYTHING):
        yield Power([EVERYTHING], "these wildcards are all that cluster-admin is, secrets and RBAC included")


@PRIVILEGES.check("wildcard", "warning", "A wildcard grants whatever is added later, too")
def wildcard(granted: Granted) -> Iterator[Power]:
    rule = granted.rule
    if not any("*" in entries for entries in (rule.verbs, rule.groups, rule.resources, rule.urls)):
        return
    if rule.urls and granted.reach != "cluster":
        return
    # A metrics adapter makes its resources up, so there is no list to write.
    if "*" not in rule.verbs and rule.groups and all(map(bundled().is_open, rule.groups)):
        return
    builtin = any(group == "*" or any(r.served for r in bundled().in_group(group)) for group in rule.groups)
    wide = "*" in rule.resources or ("*" in rule.verbs and granted.reach == "cluster")
    held = (p for p in permissions(rule) if "*" in (p.verb, p.group, p.resource, p.url))
    grave = builtin and wide and not rule.names
    yield Power(held, "a wildcard also covers what is added later", "warning" if grave else "note")


@PRIVILEGES.check("read-secrets", "warning", "A subject can read every secret in its scope")
def read_secrets(granted: Granted) -> Iterator[Power]:
    if not granted.rule.names:
        # A patch, even an empty one, is answered with the whole object.
        held = granted.of(Rule(("get", "list", "patch", "watch"), ("",), ("secrets",)))
        yield Power(
            held, "it reads every secret there", "note" if granted.reach == "namespace" else "warning"
        )


@PRIVILEGES.check("escalate", "warning", "A subject can write roles beyond its own rights")
def escalate(granted: Granted) -> Iterator[Power]:
    kinds = ("clusterroles", "roles") if granted.reach == "cluster" else ("roles",)
    held = granted.of(Rule(("escalate",), (RBAC_GROUP,), kinds))
    yield Power(held, "a role that it may write can be given any permission")


@PRIVILEGES.check("bind", "warning", "A subject can bind roles beyond its own rights")
def bind(granted: Granted) -> Iterator[Power]:
    held = granted.of(Rule(("bind",), (RBAC_GROUP,), ("clusterroles", "roles")))
    yield Power(held, "it can hand out roles that it does not hold", granted.unless_named(CLUSTER_ADMIN))


@PRIVILEGES.check("impersonate", "warning", "A subject can act as others")
def impersonate(granted: Granted) -> Iterator[Power]:
    kinds = ("groups", "serviceaccounts", "users") if granted.reach == "cluster" else ("serviceaccounts",)
    held = granted.of(Rule(("impersonate",), ("",), kinds))
    yield Power(held, "it can act with others' rights", granted.unless_named(MASTERS))


@PRIVILEGES.check("pod-exec", "warning", "A subject can run commands in pods")
def pod_exec(granted: Granted) -> Iterator[Power]:
    by_get = granted.release is None or granted.release < _WEBSOCKETS_NEED_CREATE
    sessions = Rule(("create", "get") if by_get else ("create",), ("",), ("pods/attach", "pods/exec"))
    held = granted.of(sessions, Rule(("patch", "update"), ("",), ("pods/ephemeralcontainers",)))
    only_get = all(permission.verb == "get" for permission in held)
    meaning = "before 1.35 a get opens a shell in a pod" if only_get else "it can run commands in pods"
    yield Power(held, meaning, granted.unless_named())


@PRIVILEGES.check("node-proxy", "warning", "A subject can reach the kubelet's whole API")
def node_proxy(granted: Granted) -> Iterator[Power]:
    if granted.reach == "cluster":
        held = granted.of(Rule(("create", "get"), ("",), ("nodes/proxy",)))
        yield Power(held, "the kubelet's API runs commands in any pod, even for a get")


@PRIVILEGES.check("create-token", "warning", "A subject can make tokens for service accounts")
def create_token(granted: Granted) -> Iterator[Power]:
    yield Power(granted.of(TOKENS), "a token carries all its account's rights", granted.unless_named())


@PRIVILEGES.check("system-workloads", "warning", "A subject can run pods in kube-system")
def system_workloads(granted: Granted) -> Iterator[Power]:
    if granted.reach != "namespace" and not granted.rule.names:
        meaning = "a pod in kube-system can run as any of the control plane's accounts"
        created = granted.of(*WORKLOADS)
        yield Power(created, meaning) if created else Power(granted.of(*POD_TEMPLATES), meaning, "note")


@PRIVILEGES.check("admission-control", "warning", "A subject can change webhooks or admission policies")
def admission_control(granted: Granted) -> Iterator[Power]:
    if granted.reach == "cluster":
        kinds = ("webhookconfigurations", "admissionpolicies", "admissionpolicybindings")
        resources = tuple(stage + kind for stage in ("mutating", "validating") for kind in kinds)
        held = granted.of(
            Rule((*CHANGE, "delete", "deletecollection"), ("admissionregistration.k8s.io",), resources)
        )
        yield Power(held, "admission sees, changes or refuses every write", granted.unless_named())


@PRIVILEGES.check("approve-certificates", "warning", "A subject can approve certificates")
def approve_certificates(granted: Granted) -> Iterator[Power]:
    if granted.reach == "cluster":
        group, approval = ("certificates.k8s.io",), "certificatesigningrequests/approval"
        held = granted.of(Rule(("approve",), group, ("signers",)))
        # It takes both. A wildcard that happens to reach only the subresource approves nothing.
        if held or approval in granted.rule.resources:
            held += granted.of(Rule(("patch", "update"), group, (approval,)))
        clients = (
            "kubernetes.io/*",
            *(f"kubernetes.io/kube-apiserver-client{end}" for end in ("", "-kubelet")),
        )
        yield Power(held, "a client certificate can name any user", granted.unless_named(*clients))


class Privilege(NamedTuple):
    check: Check
    severity: Severity
    held: tuple[Permission, ...]
    meaning: str


@lru_cache(maxsize=4096)
def privileges(rule: Rule, reach: Reach, release: Release | None) -> tuple[Privilege, ...]:
    """What the checks make of one rule. Being cluster-admin says it all."""
    starred = any("*" in entries for entries in (rule.verbs, rule.groups, rule.resources, rule.urls))
    # Without a wildcard, only Kubernetes' own groups hold a privilege.
    if not starred and bundled().groups.isdisjoint(rule.groups):
        return ()
    found = []
    for check, power in PRIVILEGES.run(Granted(rule, reach, release)):
        if held := tuple(power.held):
            found.append(Privilege(check, power.severity, held, power.meaning))
            if check.name == CLUSTER_ADMIN:
                break
    return tuple(found)


def reach_of(namespace: str | None) -> Reach:
    return "cluster" if not namespace else "kube-system" if namespace == "kube-system" else "namespace"


def privilege_flags(scoped: Scoped, release: Release | None = None) -> tuple[str, ...]:
    """The names of the privilege checks that would flag this permission, at any severity."""
    found = privileges(scoped.permission.as_rule(), reach_of(scoped.namespace), release)
    return tuple(privilege.check.name for privilege in found)
