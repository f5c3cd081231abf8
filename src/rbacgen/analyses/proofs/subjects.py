"""The subjects that a view knows of, and which of them a pattern stands for."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from rbacgen.access.escalation.search import Who
from rbacgen.access.members import Members
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.objects import ACCOUNTS, Account, Key, Subject
from rbacgen.sources.declare.expectations import SubjectPattern
from rbacgen.sources.views import View


class KnownSubjects:
    def __init__(self, view: View) -> None:
        self._view = view

    @cached_property
    def keys(self) -> frozenset[Key]:
        """Those that are bound or declared, that a workload runs as or that a group has, in any setting."""
        view = self._view
        accounts = (item.key for item in view.conditional.objects if isinstance(item, Account))
        running = (each.account for each in view.own_conditional.workloads if each.account.name)
        return frozenset((*view.grants.subjects, *accounts, *running, *self.members.users))

    @cached_property
    def members(self) -> Members:
        """Those whom the source puts into groups, in any setting."""
        return Members((e.user, group) for e in self._view.own_conditional.memberships for group in e.groups)

    @cached_property
    def constant_members(self) -> Members:
        """The same, in every setting."""
        always = (each for each in self._view.own_conditional.memberships if each.origin.condition is ALWAYS)
        return Members((each.user, group) for each in always for group in each.groups)

    def who(self, subject: Key) -> Who:
        return self.members.who(subject)

    @cached_property
    def namespaces(self) -> frozenset[str]:
        rbac = self._view.conditional
        used = (each.namespace for each in (*rbac.objects, *self.keys))
        return frozenset((*used, *(each.name for each in rbac.namespaces))) - {""}

    def meant_by(self, subject: Subject) -> Iterator[Key]:
        """A pattern for all of a namespace's accounts stands for their group too."""
        if not isinstance(subject, SubjectPattern):
            yield subject.key()
            return
        start = f"{subject.kind}/{subject.namespace}/{subject.name}".partition("*")[0]
        first = at = bisect_left(self._sorted, start, key=lambda each: each[0])
        while at < len(self._sorted) and self._sorted[at][0].startswith(start):
            _, matched, key = self._sorted[at]
            if subject.matches(matched):
                yield key
            at += 1
        if at == first and subject.name == "*" and subject.namespace in self.namespaces:
            yield Key("ServiceAccount", subject.namespace, "default")

    @cached_property
    def _sorted(self) -> list[tuple[str, Key, Key]]:
        found = [(key, key) for key in self.keys]
        for key in self.keys:
            if key.kind == "Group" and key.name.startswith(f"{ACCOUNTS}:"):
                found.append((Key("ServiceAccount", key.name.removeprefix(f"{ACCOUNTS}:"), "*"), key))
        return sorted(("/".join(matched), matched, key) for matched, key in found)
