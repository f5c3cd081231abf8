"""What a source merely inherits from the bootstrap policy, and so is not to answer for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.model.objects import Binding, Key, Object, Role, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.sources.builtin import builtin_policy

if TYPE_CHECKING:
    from rbacgen.sources.source import Source
    from rbacgen.sources.views import View


class InheritedRbac:
    """The bootstrap policy inside an overlay, a cluster or a dump.

    It is taken with every gate on and in every release at once, because a cluster's gates are not
    known, and an upgraded cluster keeps its old rules. A policy that declares the bootstrap policy
    itself inherits nothing.
    """

    def __init__(self, view: View) -> None:
        self._sources = view.sources
        self._rules: dict[Key, PermissionSet] = {}

    def has(self, key: Key) -> bool:
        return key in self._objects

    def rules(self, role: Key) -> PermissionSet:
        if role not in self._rules:
            versions = (item for item in self._objects.get(role, ()) if isinstance(item, Role))
            self._rules[role] = PermissionSet(rule for item in versions for rule in item.rules)
        return self._rules[role]

    def aggregates(self, role: Key) -> bool:
        return any(isinstance(item, Role) and item.selectors for item in self._objects.get(role, ()))

    def has_rule(self, role: Role, rule: Rule) -> bool:
        return self.has(role.key) and self.rules(role.key).covers(rule)

    def has_subject(self, binding: Binding, subject: Key) -> bool:
        versions = self._objects.get(binding.key)
        return versions is not None and any(
            isinstance(item, Binding)
            and item.role == binding.role
            and any(each.key(item.namespace) == subject for each in item.subjects)
            for item in versions
        )

    @cached_property
    def _objects(self) -> dict[Key, list[Object]]:
        by_key: dict[Key, list[Object]] = {}
        for source in self._sources:
            for item in inherited_objects(source):
                by_key.setdefault(item.key, []).append(item)
        return by_key


def inherited_objects(source: Source) -> Sequence[Object]:
    if not source.holds_bootstrap:
        return ()
    if source.policy is None:
        return builtin_policy().objects
    root = source.policy
    while root.base is not None and root.base.bootstrap:
        root = root.base
    return () if root is source.policy else root.up_to(source.policy.releases[-1]).objects
