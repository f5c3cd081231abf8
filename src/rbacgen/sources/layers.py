"""Tell what is built in from what a source adds, in a source that holds the built-in policy itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from rbacgen.access.grants import Grants
from rbacgen.model.objects import Binding, Key, Object, Role, Rule, Subject
from rbacgen.model.origin import Origin
from rbacgen.model.parts import Part
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.rbac import Rbac
from rbacgen.sources.declare.policy import Policy


def as_builtin(origin: Origin) -> Origin:
    return origin._replace(layer="builtin")


def layered_cluster(rbac: Rbac, builtin: Rbac) -> Rbac:
    """A cluster does not tell its gates, and keeps the rules of the releases that it has been through.

    So whatever `builtin` has in any setting counts as built in.
    """
    return _Layering(builtin, lambda _: True).of(rbac)


def layered_policy(policy: Policy) -> Rbac:
    """In an overlay, what its built-in base declares. A policy that is the base itself owns it all."""
    if (base := policy.builtin_base) is None:
        return policy.conditional
    parts = (*(e for r in base.conditional.roles for e in r.rules), *base.objects)
    listed = (each for binding in base.conditional.bindings for each in binding.subjects)
    lines = {each.origin[:2] for each in (*parts, *listed)}
    return _Layering(base.conditional, lambda part: part.origin[:2] in lines).of(policy.conditional)


class _Layering:
    def __init__(self, builtin: Rbac, may_be_builtin: Callable[[Rule | Subject], bool]) -> None:
        self._builtin = Grants(builtin)
        self._may_be_builtin = may_be_builtin
        self._rules = cache(lambda role: PermissionSet(self._builtin.of_role(role).rules))

    def of(self, rbac: Rbac) -> Rbac:
        named_alike = (key for key in self._builtin.rbac.object_keys if key in rbac)
        bound_alike = (each.key for each in rbac.bindings_to(self._builtin.by_role))
        return rbac.with_changed({*named_alike, *bound_alike}, self._object)

    def _object(self, item: Object) -> Object:
        versions = self._builtin.rbac.versions(item.key)
        if isinstance(item, Binding):
            subjects = tuple(_marked(each, self._is_bound(each, item)) for each in item.subjects)
            is_same = any(isinstance(each, Binding) and each.role == item.role for each in versions)
            return _marked(replace(item, subjects=subjects), is_same)
        if not isinstance(item, Role):
            return _marked(item, True)
        rules = tuple(_marked(each, self._is_granted(each, item.key)) for each in item.rules)
        is_same = any(isinstance(each, Role) and each.selectors == item.selectors for each in versions)
        return _marked(replace(item, rules=rules, builtin_rules=self._rules(item.key).rules), is_same)

    def _is_granted(self, rule: Rule, role: Key) -> bool:
        return self._may_be_builtin(rule) and self._rules(role).covers(rule)

    def _is_bound(self, subject: Subject, binding: Binding) -> bool:
        """To that role and in that scope, whatever the binding is called."""
        alike = self._builtin.bindings_of(subject.key(binding.namespace)).get(binding.namespace, ())
        return self._may_be_builtin(subject) and any(each.role == binding.role for each in alike)


def _marked(part: Part, is_builtin: bool) -> Part:
    return replace(part, origin=as_builtin(part.origin)) if is_builtin else part
