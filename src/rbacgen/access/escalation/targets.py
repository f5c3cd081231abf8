"""What each node of the graph stands for: the nodes that come with it, and the permissions that it holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation import steps
from rbacgen.access.escalation.chains import is_subject
from rbacgen.access.escalation.edges import Holding
from rbacgen.access.escalation.goals import EVERY_NAMESPACE
from rbacgen.access.escalation.surroundings import Surroundings, may_make
from rbacgen.access.grants import EVERYTHING, Grants
from rbacgen.model.conditions import ALWAYS, Condition, any_of
from rbacgen.model.facts import Workload
from rbacgen.model.objects import ANONYMOUS, AUTHENTICATED, MASTERS_GROUP, Key, Rule, home_of
from rbacgen.model.permission_set import PermissionSet

_ALL_RESOURCES = EVERYTHING.where(lambda each: not each.rule.urls)
_READ = ("get", "list", "watch")
_ALL_SECRETS = PermissionSet([Rule(_READ, ("",), ("secrets",))])
_ALL_CONFIG_MAPS = PermissionSet([Rule(("get",), ("",), ("configmaps",))])
_LENT = {name: PermissionSet([rule]) for name, rule in steps.LENT_RULES.items()}
_OF_A_NODES_PODS = PermissionSet(
    [
        Rule(_READ, ("",), ("configmaps", "pods", "secrets")),
        Rule(("create",), ("",), ("serviceaccounts/token",)),
    ]
)


def bound_role(node: Key) -> Key | None:
    """The one role that the node stands for, if it does."""
    if node.kind in (steps.CLUSTER_WIDE_ROLE, steps.BOUND_CLUSTER_ROLE) and node.name:
        return Key("ClusterRole", "", node.name)
    return node._replace(kind="Role") if node.kind == steps.BOUND_ROLE and all(node) else None


def _is_bootstrapper(subject: Key) -> bool:
    start = "system:bootstrappers:" if subject.kind == "Group" else "system:bootstrap:"
    return f"{subject.name}:".startswith(start)


class Targets:
    """One node stands for "any account of a namespace" and the like, which keeps the graph linear."""

    def __init__(self, grants: Grants, assumed: Collection[str]) -> None:
        self._grants = grants
        self._assumed = assumed
        self._workloads: dict[str, list[Workload]] = defaultdict(list)
        self.surroundings = Surroundings(grants.rbac, assumed)
        for workload in grants.rbac.workloads:
            if workload.form != "token":
                self._workloads[workload.key.namespace or workload.account.namespace].append(workload)
        self._groups: dict[tuple[str, ...], list[Key]] = {}
        self._bound = frozenset(grants.subjects)
        self.anonymous = [key for key in Identity.authenticated(ANONYMOUS).keys if key in self._bound]
        self._accounts: dict[str, list[Key]] = defaultdict(list, default=[])
        for subject in grants.subjects:
            if subject.kind == "ServiceAccount":
                self._accounts[subject.namespace].append(subject)
            elif namespace := home_of(subject):
                self._accounts.setdefault(namespace, [])

    def groups_of(self, subject: Key) -> list[Key]:
        """The bound subjects that come with being this one. Anybody can leave their credentials out."""
        # Only Kubernetes' own names imply any groups.
        alike = subject if subject.name.startswith("system:") else subject[:2]
        if alike not in self._groups:
            own = Identity.of(subject).keys
            keys = own if subject in self.anonymous else (*own, *self.anonymous)
            self._groups[alike] = [key for key in keys if key != subject and key in self._bound]
        return self._groups[alike]

    def holdings(self, node: Key) -> Iterator[Holding]:
        grants, (kind, namespace, name) = self._grants, node
        scope = namespace or EVERY_NAMESPACE
        for where, bindings in grants.bindings_of(node).items():
            for each in bindings:
                yield Holding(node, where, grants.of_role(each.role, where), each.condition, each.binding)
        if node in (MASTERS_GROUP, steps.ALL_RIGHTS):
            yield Holding(node, "", EVERYTHING)
        elif kind == steps.CLUSTER_WIDE_ROLE:
            yield Holding(node, "", grants.of_role(Key("ClusterRole", "", name)))
        elif kind == steps.BOUND_CLUSTER_ROLE:
            role = Key("ClusterRole", "", name)
            yield Holding(node, scope, grants.of_role(role, scope) if name else _ALL_RESOURCES)
        elif kind == steps.BOUND_ROLE and namespace and name:
            yield Holding(node, scope, grants.of_role(Key("Role", namespace, name), scope))
        elif kind == steps.SECRETS:
            named = PermissionSet([Rule(_READ, ("",), ("secrets",), (name,))]) if name else _ALL_SECRETS
            yield Holding(node, scope, named)
        elif kind == steps.LENT:
            yield Holding(node, scope, _LENT[name])
        elif kind == steps.CONFIG_MAPS:
            yield Holding(node, scope, _ALL_CONFIG_MAPS)
        elif node == steps.KUBELET and "node-authorizer" in self._assumed:
            yield Holding(node, scope, _OF_A_NODES_PODS)

    def included(self, node: Key) -> Iterable[tuple[Key, Condition]]:
        """What else is reached, with no further step, by whoever reaches the node."""
        if node.kind == steps.RUNNING_PODS and node.namespace:
            return self._in_running_pods(node.namespace, node.name)
        if node.kind == steps.TOKENS:
            tokens = self.surroundings.tokens.get(node.namespace, ())
            return ((e.account, e.origin.condition) for e in tokens if node.name in ("", e.key.name))
        return ((each, ALWAYS) for each in self._always_included(node))

    def _always_included(self, node: Key) -> Iterable[Key]:
        kind, namespace, name = node
        if is_subject(node):
            return self.groups_of(node)
        if kind == "ServiceAccount":
            if namespace:
                return dict.fromkeys([*self._accounts.get(namespace, ()), node._replace(name="default")])
            return [node._replace(namespace=each) for each in self._accounts]
        if kind in ("User", "Group"):
            others = (each for each in self._grants.subjects if each.kind == kind)
            return dict.fromkeys(
                [MASTERS_GROUP if kind == "Group" else Key("Group", "", AUTHENTICATED), *others]
            )
        if kind == steps.NEW_POD:
            return [Key(each, namespace, "") for each in ("ServiceAccount", steps.SECRETS, steps.CONFIG_MAPS)]
        if kind == steps.RUNNING_PODS:
            namespaces = dict.fromkeys([*self._accounts, *self._workloads])
            mounted = (Key(each, "", "") for each in (steps.SECRETS, steps.CONFIG_MAPS))
            return [*(node._replace(namespace=each) for each in namespaces), *mounted]
        if kind == steps.BOUND_ROLE and not (namespace and name):
            roles = self._roles[namespace]
            return [Key(kind, each.namespace, each.name) for each in roles if name in ("", each.name)]
        if node == steps.BOOTSTRAPPERS:
            return [each for each in self._grants.subjects if _is_bootstrapper(each)]
        if node == steps.NODE:
            return [Key(steps.RUNNING_PODS, "", ""), steps.NODES]
        return [steps.NODES] if node == steps.KUBELET else []

    def _in_running_pods(self, namespace: str, pod: str) -> Iterator[tuple[Key, Condition]]:
        listed: list[Condition] = []
        for workload in self._workloads.get(namespace, ()):
            if may_make(workload, pod):
                present = workload.origin.condition
                listed += [present] if workload.form == "pods" else []
                yield workload.account, present
                for secret in ("",) if workload.secrets is None else workload.secrets:
                    yield Key(steps.SECRETS, namespace, secret), present
        yield Key(steps.CONFIG_MAPS, namespace, ""), ALWAYS
        # Every cluster runs pods of its own in kube-system.
        is_known = "unlisted-workloads" not in self._assumed and namespace != "kube-system"
        yield Key(steps.NEW_POD, namespace, ""), ~any_of(listed) if is_known else ALWAYS

    @cached_property
    def _roles(self) -> dict[str, dict[Key, None]]:
        """The Roles of each namespace, and all of them under the empty one."""
        found: dict[str, dict[Key, None]] = defaultdict(dict)
        for role in self._grants.rbac.roles:
            if role.namespace:
                found[role.namespace][role.key] = found[""][role.key] = None
        return found
