"""Chains in one setting by trying every step in every namespace. It shares only `allows` with the graph."""

from rbacgen.access.authorizer import Identity
from rbacgen.model.matching import Request, allows
from rbacgen.model.objects import MASTERS_GROUP, RBAC_GROUP, Key, Rule, Subject
from tests.support.conditional import settled_rules

NAMESPACES = ("east", "west", "default", "kube-system")
SUBJECTS = [
    Subject("User", "ann"),
    Subject("Group", "devs"),
    Subject("ServiceAccount", "bot", "east"),
    Subject("ServiceAccount", "ci", "east"),
    Subject("ServiceAccount", "bot", "west"),
    Subject("Group", "system:serviceaccounts:west"),
]
ACCOUNTS = ("bot", "ci", "default")
ROLES = ("r0", "r1", "r2", "r3", "other")
ANYTHING = Rule(("*",), ("*",), ("*",))
ADMIN = Request("*", "*", "*")


def _rule(verb, group, resource, *names):
    return Rule((verb,), (group,), (resource,), names)


OF_ONE_NEED = [
    *[_rule("get", "batch", "jobs")] * 3,
    _rule("create", "", "pods"),
    _rule("patch", "apps", "deployments", "web"),
    _rule("create", "", "pods/exec"),
    _rule("create", "", "serviceaccounts/token", "bot"),
    _rule("impersonate", "", "serviceaccounts", "ci"),
    _rule("impersonate", "", "users", "ann"),
    _rule("impersonate", "", "groups", "devs"),
    _rule("get", "", "secrets"),
    _rule("list", "", "secrets"),
    _rule("create", "admissionregistration.k8s.io", "mutatingwebhookconfigurations"),
]
OF_SEVERAL_NEEDS = [
    *[_rule("get", "batch", "jobs")] * 2,
    _rule("create", "", "pods"),
    _rule("create", "", "pods", "one"),
    _rule("create", "", "serviceaccounts/token", "bot"),
    _rule("create", "", "secrets"),
    _rule("get", "", "secrets"),
    _rule("patch", "", "namespaces"),
    _rule("create", "", "persistentvolumes"),
    Rule(("create",), (RBAC_GROUP,), ("rolebindings", "clusterrolebindings")),
    _rule("create", RBAC_GROUP, "rolebindings"),
    _rule("bind", RBAC_GROUP, "clusterroles", "r0"),
    _rule("bind", RBAC_GROUP, "clusterroles"),
    Rule(("patch",), (RBAC_GROUP,), ("roles", "clusterroles")),
    Rule(("escalate",), (RBAC_GROUP,), ("roles", "clusterroles")),
]


class Search:
    """`rounds[n]` is what a subject holds after n steps: pairs of a scope and a rule."""

    def __init__(self, rbac, subject):
        self._rbac, self._rules = rbac, settled_rules(rbac)
        self.rounds = [self._of(subject)]
        while (more := set(self._gains())) - self.rounds[-1]:
            self.rounds.append(self.rounds[-1] | more)

    def steps_to(self, *requests):
        """None if it reaches none of them."""
        return next(
            (n for n, held in enumerate(self.rounds) if any(_allows(held, r) for r in requests)), None
        )

    def _of(self, subject):
        keys = Identity.of(subject).keys
        return {
            (binding.namespace, rule)
            for binding in self._rbac.bindings
            if any(each.key(binding.namespace) in keys for each in binding.subjects)
            for rule in self._rules.get(binding.role, ())
        } | ({("", ANYTHING)} if subject == MASTERS_GROUP else set())

    def _can(self, verbs, group, resource, namespace="", name=""):
        parent, _, part = resource.partition("/")
        requests = (Request(verb, group, parent, part, name, namespace) for verb in verbs.split())
        return any(_allows(self.rounds[-1], request) for request in requests)

    def _runs_pods(self, namespace):
        return self._can("create", "", "pods", namespace) or self._can(
            "patch", "apps", "deployments", namespace, "web"
        )

    def _is_on_a_node(self, namespace):
        levels = [each.pod_security for each in self._rbac.namespaces if each.name == namespace]
        is_open = not levels or not set(levels) <= {"baseline", "restricted"}
        return self._runs_pods(namespace) and (
            is_open or self._can("patch", "", "namespaces", namespace, namespace)
        )

    def _gains(self):
        can = self._can
        on_a_node = any(self._is_on_a_node(n) for n in NAMESPACES) or (
            can("create", "", "persistentvolumes") and any(map(self._runs_pods, NAMESPACES))
        )
        for namespace in NAMESPACES:
            yield from self._gains_in(namespace, on_a_node)
        for kind, name in (("User", "ann"), ("Group", "devs"), ("Group", "system:masters")):
            if can("impersonate", "", f"{kind.lower()}s", "", name):
                yield from self._of(Key(kind, "", name))
        for name in ROLES:
            if can("create", RBAC_GROUP, "clusterrolebindings") and can(
                "bind", RBAC_GROUP, "clusterroles", "", name
            ):
                yield from (("", rule) for rule in self._role(name))
        if (
            can("create", "admissionregistration.k8s.io", "mutatingwebhookconfigurations")
            or can("patch", "", "configmaps", "kube-system", "aws-auth")
            or (can("patch", RBAC_GROUP, "clusterroles") and can("escalate", RBAC_GROUP, "clusterroles"))
        ):
            yield "", ANYTHING

    def _gains_in(self, namespace, on_a_node):
        def can(verbs, group, resource, name=""):
            return self._can(verbs, group, resource, namespace, name)

        in_a_pod = on_a_node or self._runs_pods(namespace) or can("create", "", "pods/exec")
        if in_a_pod or can("list", "", "secrets"):
            yield namespace, Rule(("get", "list"), ("",), ("secrets",))
        for name in ACCOUNTS:
            if (
                in_a_pod
                or can("create", "", "serviceaccounts/token", name)
                or can("impersonate", "", "serviceaccounts", name)
                or (can("create", "", "secrets") and can("get list", "", "secrets"))
            ):
                yield from self._of(Key("ServiceAccount", namespace, name))
        for name in ROLES:
            if can("create", RBAC_GROUP, "rolebindings") and can("bind", RBAC_GROUP, "clusterroles", name):
                yield from ((namespace, rule) for rule in self._role(name))
        if can("patch", RBAC_GROUP, "roles") and can("escalate", RBAC_GROUP, "roles"):
            yield namespace, ANYTHING

    def _role(self, name):
        return [ANYTHING] if name == "other" else self._rules.get(Key("ClusterRole", "", name), ())


def _allows(held, request):
    return any(scope in ("", request.namespace) and allows(rule, request) for scope, rule in held)
