"""Permissions to be reached, and which of a set's rules count for them in a scope."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rbacgen.access.grants import NOTHING
from rbacgen.access.privileges import NAMELESS_VERBS
from rbacgen.catalogue import Catalogue, Resource
from rbacgen.model.matching import Request, meet
from rbacgen.model.objects import Rule
from rbacgen.model.permission_set import PermissionSet, SourcedRule

EVERY_NAMESPACE = "*"
"""The scope of what is held in each namespace, but not cluster-wide."""

_EVERYBODY_HOLDS = PermissionSet(
    [
        Rule(("create",), ("authorization.k8s.io",), ("selfsubjectaccessreviews", "selfsubjectrulesreviews")),
        Rule(("create",), ("authentication.k8s.io",), ("selfsubjectreviews",)),
        Rule(("get", "list", "watch"), ("certificates.k8s.io",), ("clustertrustbundles",)),
    ]
)


@dataclass(frozen=True, eq=False)
class Goal:
    """Any part of `wanted`, held anywhere unless `within` or `outside` say where."""

    wanted: PermissionSet
    within: Collection[str] = ()
    """What is held cluster-wide counts in each of them. The empty namespace alone asks for only that."""
    outside: Collection[str] = ()
    request: Request | None = None
    cautious: bool = False
    """Whether a cluster-scoped resource that it names counts even through a RoleBinding."""
    ignored: PermissionSet = NOTHING
    """What does not count, unless a wildcard grants it."""
    namespaced: bool = False
    """Whether only what lies in a namespace counts."""

    @classmethod
    def of(cls, request: Request) -> Goal:
        """Just this request."""
        return cls(PermissionSet([request.permission.as_rule()]), (request.namespace,), request=request)

    def is_about(self, namespace: str) -> bool:
        return (not self.within or namespace in self.within) and namespace not in self.outside

    def part_of(self, held: PermissionSet) -> PermissionSet:
        return (held & self.wanted) - self.ignored if self.ignored else held & self.wanted

    @cached_property
    def resources(self) -> frozenset[str]:
        return frozenset(resource for rule in self.wanted.rules for resource in rule.resources)


ADMIN = Goal.of(Request("*", "*", "*"))
"""All that `cluster-admin` holds. Who has this can bind that role, and so has its URLs too."""


class GoalMatcher:
    """Remembers its answers for each set of permissions, which many bindings share."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._found: dict[tuple[object, ...], Sequence[SourcedRule]] = {}

    def found(self, goal: Goal, held: PermissionSet, namespace: str) -> Sequence[SourcedRule]:
        """What counts for the goal, of what is held in a namespace or cluster-wide."""
        is_wide = namespace in ("", EVERY_NAMESPACE)
        if not (is_wide or goal.is_about(namespace)):
            return ()
        if goal.request:
            return self._allowing(goal.request, held, namespace)
        in_namespaces = bool(namespace or goal.namespaced or (goal.within and "" not in goal.within))
        is_broad = bool(goal.outside or goal.cautious) and "*" in goal.resources
        key = (goal.wanted, goal.ignored, held, bool(namespace), in_namespaces, is_broad, goal.cautious)
        if key not in self._found:
            shared = goal.part_of(held)
            if in_namespaces:
                # A cluster-scoped resource that the goal names still counts if it is held cluster-wide.
                spared = goal.resources if goal.cautious or not namespace else frozenset()
                parts = ((each, rule) for each in shared for rule in self._in_a_namespace(each.rule, spared))
                shared = PermissionSet(each._replace(rule=rule) for each, rule in parts)
            elif is_broad:
                shared -= _EVERYBODY_HOLDS
            self._found[key] = list(shared)
        found = self._found[key]
        if is_wide and (in_namespaces or goal.outside) and any(named_namespaces(each.rule) for each in found):
            return [each for each in found if not _names_other_namespaces(each.rule, goal)]
        return found

    def _allowing(self, request: Request, held: PermissionSet, namespace: str) -> Sequence[SourcedRule]:
        if namespace == EVERY_NAMESPACE and not request.namespace:
            known = self._catalogue.get(request.group, request.resource)
            if request.url is not None or not (known and known.namespaced):
                return ()
        if (request, held) not in self._found:
            asked = request.permission.as_rule()
            cut = [each._replace(rule=meet(each.rule, asked) or each.rule) for each in held.allowing(request)]
            self._found[request, held] = cut
        return self._found[request, held]

    def _in_a_namespace(self, rule: Rule, spared: Collection[str]) -> Iterator[Rule]:
        """The parts that a request in a namespace can use. A resource that we don't know may be one."""
        for group in rule.groups:
            whole = []
            for resource in rule.resources:
                known = self._catalogue.get(group, resource.partition("/")[0])
                if not known or known.namespaced or resource in spared:
                    whole.append(resource)
                elif verbs := _asked_in_a_namespace(rule.verbs, known):
                    yield replace(rule, verbs=verbs, groups=(group,), resources=(resource,))
            if whole:
                yield replace(rule, groups=(group,), resources=tuple(whole))


def _asked_in_a_namespace(verbs: tuple[str, ...], cluster_scoped: Resource) -> tuple[str, ...]:
    # A namespace lies inside itself, and a role is bound, or a policy used, in that of the binding or pod.
    if (cluster_scoped.group, cluster_scoped.name) == ("", "namespaces"):
        return tuple(verb for verb in verbs if verb not in NAMELESS_VERBS)
    if cluster_scoped.name == "clusterroles":
        return ("bind",) if "bind" in verbs or "*" in verbs else ()
    return ("use",) if "use" in verbs or ("*" in verbs and "use" in cluster_scoped.verbs) else ()


def named_namespaces(rule: Rule) -> tuple[str, ...]:
    """The names of a rule that is about nothing but Namespace objects."""
    is_about_them = rule.groups == ("",) and all(
        each.partition("/")[0] == "namespaces" for each in rule.resources
    )
    return rule.names if is_about_them else ()


def _names_other_namespaces(rule: Rule, goal: Goal) -> bool:
    return bool(names := named_namespaces(rule)) and not any(map(goal.is_about, names))
