"""Bindings that are not declared, and concern the policy's subjects or roles."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import NOTHING, BoundSubject, Grants
from rbacgen.analyses.diff.changes import Changes, Holding
from rbacgen.analyses.diff.comparison import Collector
from rbacgen.analyses.drift.ownership import Ownership
from rbacgen.model.objects import Binding, Key, Object, Role
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.rbac import Rbac

_MOST_MEMBERS_LISTED = 100


@dataclass(slots=True)
class OtherBinding:
    binding: Binding
    subjects: set[Key] = field(default_factory=set)
    """Those to take out of it. None that the built-in policy binds is among them."""
    gainers: set[Key] = field(default_factory=set)
    """The policy's subjects that it gives more than is declared."""
    builtin_role: Role | None = None
    """The built-in policy's version of its role, if they gain because that role was widened."""


def subjects_of(rbac: Rbac) -> list[Key]:
    """The accounts that the objects create, and everybody whom they bind."""
    bound = (subject.key(binding.namespace) for binding in rbac.bindings for subject in binding.subjects)
    return sorted({*(account.key for account in rbac.accounts), *bound})


def accounts_of(rbac: Rbac) -> list[Key]:
    return [key for key in subjects_of(rbac) if key.kind == "ServiceAccount"]


class OtherBindings:
    """`mended` is the cluster with the declared objects in place, so that no drift is counted twice."""

    def __init__(self, declared: Rbac, live: Rbac, mended: Grants, base: Rbac, ownership: Ownership) -> None:
        self._declared, self._mended, self._base, self._ownership = declared, mended, base, ownership
        self._ours = set(subjects_of(declared) if ownership else accounts_of(declared))
        undeclared = [item for item in live if item.key not in declared and not ownership.ignores(item.key)]
        self.bindings = [item for item in undeclared if isinstance(item, Binding)]
        self.leftovers = [item for item in undeclared if ownership.owns(item) and item.key not in base]
        stored = (live.get(each.key) for each in declared.bindings if not ownership.ignores(each.key))
        self._stored = list(filter(None, stored)) if ownership else []
        self._left = {item.key for item in self.leftovers}
        self._collector = Collector()
        self._gained: dict[Holding, dict[PermissionSet, None]] = defaultdict(dict)
        self._unions: dict[tuple[PermissionSet, ...], PermissionSet] = {}
        self._held_by: dict[Holding, PermissionSet] = {}
        self._members: dict[Key, list[Key]] = defaultdict(list)
        self._builtin = Grants(base)
        for subject in sorted(self._ours) if self.bindings else ():
            for key in dict.fromkeys((subject, *Identity.of(subject).keys)):
                self._members[key].append(subject)
        self._offboarded = self._no_longer_ours(self.leftovers)
        self.found = [other for binding in self.bindings if (other := self._judged(binding))]

    def reaches_ours(self, subject: Key) -> bool:
        return subject in self._members

    def of_former_subjects(self) -> Iterator[tuple[Key, Binding]]:
        """Others' bindings of a subject that a declared binding has only live. It may not have been ours."""
        former = self._no_longer_ours(self._stored)
        handled = {(other.binding.key, subject) for other in self.found for subject in other.subjects}
        for binding in self.bindings if former else ():
            for bound in self._mended.subjects_of(binding):
                if bound.subject in former and (binding.key, bound.subject) not in handled:
                    yield bound.subject, binding

    def _no_longer_ours(self, objects: Iterable[Object]) -> set[Key]:
        return set(subjects_of(Rbac(objects))) - self._members.keys() - set(self._builtin.subjects)

    @property
    def gains(self) -> Changes:
        for holding, sets in self._gained.items():
            rules = self._collector.beyond(self._union(tuple(sets)), self._held(*holding))
            self._collector.add("granted", rules, holding)
        return self._collector.changes

    def _judged(self, binding: Binding) -> OtherBinding | None:
        original, builtin_subjects = self._base.get(binding.key), set()
        if isinstance(original, Binding) and original.role == binding.role:
            builtin_subjects = {subject.key(original.namespace) for subject in original.subjects}
        owned = bool(self._ownership)
        whole = owned and (
            binding.role in self._declared or not self._left.isdisjoint((binding.key, binding.role))
        )
        other = OtherBinding(binding)
        for bound in self._mended.subjects_of(binding):
            is_builtin = bound.subject in builtin_subjects
            if is_builtin and (self._ownership.ignores(binding.role) or binding.role in self._declared):
                continue
            members: Sequence[Key] = self._members.get(bound.subject, ())
            goes = whole or bound.subject in self._offboarded
            if goes and not is_builtin and bound.subject not in self._ours:
                members = [bound.subject]
            gainers = list(self._gainers(bound, members))
            other.gainers.update(gainers)
            if is_builtin:
                other.builtin_role = self._base.role(binding.role) if gainers else other.builtin_role
            elif gainers or goes or (owned and bound.subject in self._ours):
                other.subjects.add(bound.subject)
        is_empty = whole and not binding.subjects and original is None
        return other if other.subjects or other.builtin_role or is_empty else None

    def _gainers(self, bound: BoundSubject, members: Sequence[Key]) -> Iterator[Key]:
        """A group that holds very many of the policy's subjects stands for them."""
        if not members:
            return
        given, namespace = self._mended.through(bound), bound.namespace

        def gains(member: Key) -> bool:
            return bool(self._collector.beyond(given, self._held(member, namespace)))

        if len(members) > _MOST_MEMBERS_LISTED:
            members = [bound.subject] if gains(bound.subject) and any(map(gains, members)) else []
        for member in filter(gains, members):
            self._gained[member, namespace][given] = None
            yield member

    def _held(self, subject: Key, namespace: str) -> PermissionSet:
        """What the declared and the built-in bindings give."""
        if (subject, namespace) not in self._held_by:
            keys, scopes = Identity.of(subject).keys, {"", namespace}
            # A declared binding may name a role that only the cluster knows in full, such as `view`.
            ours = (b for b in self._mended.bindings_in(keys, scopes) if b.binding.key in self._declared)
            builtin = (
                b for b in self._builtin.bindings_in(keys, scopes) if b.binding.key not in self._declared
            )
            parts = [
                *map(self._mended.through, ours),
                *((self._mended if b.role in self._declared else self._builtin).through(b) for b in builtin),
            ]
            self._held_by[subject, namespace] = self._union(tuple(dict.fromkeys(parts))) if parts else NOTHING
        return self._held_by[subject, namespace]

    def _union(self, parts: tuple[PermissionSet, ...]) -> PermissionSet:
        if parts not in self._unions:
            self._unions[parts] = PermissionSet.union(parts)
        return self._unions[parts]
