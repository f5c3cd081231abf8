"""The one table of who holds what, and when. A role's rules are worked out once, for all its bindings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from rbacgen.access.aggregation import Aggregation
from rbacgen.model.conditions import Condition, any_of
from rbacgen.model.matching import Request
from rbacgen.model.objects import MASTERS_GROUP, Binding, Key, Role, Rule
from rbacgen.model.origin import Origin
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.rbac import Rbac

EVERYTHING = PermissionSet([Rule(("*",), ("*",), ("*",)), Rule(("*",), urls=("*",))])
"""What `cluster-admin` grants, and what `system:masters` holds with no binding."""
NOTHING = PermissionSet()


class BoundSubject(NamedTuple):
    """One subject of one binding."""

    subject: Key
    binding: Binding
    role: Key
    condition: Condition
    """When the binding is there and lists the subject."""
    origin: Origin
    """Of the subject's entry."""

    @property
    def namespace(self) -> str:
        """Where it holds; empty for everywhere."""
        return self.binding.namespace


def scopes_of(request: Request) -> tuple[str, ...]:
    """The namespaces whose bindings bear on a request. The empty one stands for ClusterRoleBindings."""
    return ("", request.namespace) if request.namespace else ("",)


class Grants:
    """Of objects under conditions, or of one setting, where every condition is `ALWAYS`.

    Subjects with the same roles get the very same `PermissionSet`, so a caller can remember by identity.
    """

    def __init__(self, rbac: Rbac) -> None:
        self.rbac = rbac
        self.space = self.rbac.space
        self.aggregation = Aggregation(self.rbac)
        self._of_role: dict[tuple[Key, bool], PermissionSet] = {}
        self._of_bindings: dict[tuple[object, ...], PermissionSet] = {}
        self._bound_to: dict[tuple[Key, str], PermissionSet] = {}
        self._unions: dict[tuple[PermissionSet, ...], PermissionSet] = {}

    @cached_property
    def subjects(self) -> tuple[Key, ...]:
        """Everybody whom a binding names."""
        return tuple(sorted(self._by_subject))

    @cached_property
    def bound(self) -> Sequence[BoundSubject]:
        """Every subject of every binding."""
        return [each for binding in self.rbac.bindings for each in self.subjects_of(binding)]

    @cached_property
    def by_role(self) -> Mapping[Key, Sequence[BoundSubject]]:
        """Who is bound to each role, which may not exist."""
        found: dict[Key, list[BoundSubject]] = defaultdict(list)
        for each in self.bound:
            found[each.role].append(each)
        return dict(found)

    @cached_property
    def dangling(self) -> Sequence[BoundSubject]:
        """Those whom the source binds to a role that nothing here defines."""
        absent = (some for role, some in self.by_role.items() if not self.rbac.versions(role))
        return [each for some in absent for each in some if not each.origin.is_builtin]

    def subjects_of(self, binding: Binding) -> Iterable[BoundSubject]:
        role, present = binding.role, binding.origin.condition
        found: dict[Key, BoundSubject] = {}
        for subject in binding.subjects:
            key, listed = subject.key(binding.namespace), present & subject.origin.condition
            if key in found:
                found[key] = found[key]._replace(condition=found[key].condition | listed)
            else:
                found[key] = BoundSubject(key, binding, role, listed, subject.origin)
        return found.values()

    def bindings_of(self, subject: Key) -> Mapping[str, Sequence[BoundSubject]]:
        """By namespace, without those of the subject's groups."""
        return self._by_subject.get(subject, {})

    def of_role(self, role: Key, namespace: str = "") -> PermissionSet:
        """What a role grants through a binding in that namespace, or cluster-wide. An absent one, nothing."""
        key = (role, bool(namespace))
        if key not in self._of_role:
            if namespace:
                # A request for a URL has no namespace, so no RoleBinding ever grants one.
                self._of_role[key] = self.of_role(role).where(lambda each: not each.rule.urls)
            else:
                self._of_role[key] = PermissionSet.union(
                    self.aggregation.rules(each).narrowed(each.origin.condition)
                    for each in self.rbac.versions(role)
                    if isinstance(each, Role)
                )
        return self._of_role[key]

    def added_to(self, role: Key, entries: Sequence[SourcedRule]) -> Sequence[SourcedRule]:
        """Of some rules that a role grants, what the built-in role of its name does not."""
        own = [
            each for each in self.rbac.versions(role) if isinstance(each, Role) and not each.origin.is_builtin
        ]
        if not own:
            return [piece for entry in entries for piece in entry.own_part()]
        builtin = own[0].builtin_rules
        return list(PermissionSet(entries) - PermissionSet(builtin)) if builtin else entries

    def is_builtin(self, subject: Key, binding: Binding) -> bool:
        """Whether the built-in policy binds the subject so, whatever has become of the role."""
        alike = self.bindings_of(subject).get(binding.namespace, ())
        return any(each.origin.is_builtin for each in alike if each.binding is binding)

    def through(self, bound: BoundSubject) -> PermissionSet:
        return self.of_role(bound.role, bound.namespace).narrowed(bound.condition)

    def bound_to(self, subject: Key, namespace: str = "") -> PermissionSet:
        """What the bindings of just that scope give to just that subject."""
        if subject == MASTERS_GROUP and not namespace:
            return EVERYTHING
        bindings = self.bindings_of(subject).get(namespace)
        if not bindings:
            return NOTHING
        if (subject, namespace) not in self._bound_to:
            roles = (bool(namespace), *((each.role, each.condition) for each in bindings))
            if roles not in self._of_bindings:
                self._of_bindings[roles] = PermissionSet.union(map(self.through, bindings)).compacted()
            self._bound_to[subject, namespace] = self._of_bindings[roles]
        return self._bound_to[subject, namespace]

    def held(self, subjects: Iterable[Key], namespace: str = "") -> PermissionSet:
        """All that the subjects hold in a namespace, or cluster-wide. Pass `identity.keys` for a user's."""
        scopes = ("", namespace) if namespace else ("",)
        found = (self.bound_to(subject, scope) for subject in subjects for scope in scopes)
        parts = tuple(each for each in found if each is not NOTHING)
        if parts not in self._unions:
            self._unions[parts] = PermissionSet.union(parts)
        return self._unions[parts]

    def namespaces(self, subjects: Iterable[Key]) -> list[str]:
        """Where a RoleBinding names any of the subjects."""
        return sorted({namespace for subject in subjects for namespace in self.bindings_of(subject)} - {""})

    def bindings_in(self, subjects: Iterable[Key], scopes: Iterable[str]) -> Iterator[BoundSubject]:
        """Scope by scope, then subject by subject."""
        by_scope = [self.bindings_of(subject) for subject in subjects]
        return (each for scope in scopes for bindings in by_scope for each in bindings.get(scope, ()))

    def when_allowed(self, subjects: Sequence[Key], request: Request) -> Condition:
        held = (self.bound_to(subject, scope) for subject in subjects for scope in scopes_of(request))
        return any_of(each.when_allows(request) for each in held)

    def allowing(self, request: Request) -> Iterator[tuple[BoundSubject, Rule]]:
        """Everybody whom a binding allows the request, with the first rule that does."""
        scopes = scopes_of(request)
        for role, holders in self.by_role.items():
            for scope in scopes:
                here = [each for each in holders if each.binding.namespace == scope]
                if here and (entry := next(self.of_role(role, scope).allowing(request), None)):
                    yield from ((each, entry.rule) for each in here)

    @cached_property
    def _by_subject(self) -> dict[Key, dict[str, list[BoundSubject]]]:
        found: dict[Key, dict[str, list[BoundSubject]]] = defaultdict(dict)
        for each in self.bound:
            found[each.subject].setdefault(each.binding.namespace, []).append(each)
        return dict(found)
