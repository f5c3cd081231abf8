"""What the bootstrap policy grants by itself, which is no concern of an expectation about everybody else."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from rbacgen.access.escalation.edges import Holding
from rbacgen.access.grants import Grants
from rbacgen.model.objects import Binding, Key
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.sources.builtin import builtin_policy
from rbacgen.sources.views import View


def is_cluster(view: View) -> bool:
    """Whether the bootstrap policy comes from a cluster or a dump, and not from a Python policy."""
    whole = [source for source in view.sources if source.holds_bootstrap]
    return bool(whole) and not any(source.policy for source in whole)


class Inherited:
    """The layer beneath a source or, in a cluster and its dump, the grants that a fresh cluster has too."""

    def __init__(self, view: View) -> None:
        self._rbac = view.conditional
        self._is_cluster = is_cluster(view)

    def added(self, holding: Holding, entries: Sequence[SourcedRule]) -> Sequence[SourcedRule]:
        """Of some rules of a holding, those that the source itself gives."""
        binding, rbac = holding.binding, self._rbac
        if binding is None:
            return ()
        if not (entries and self.is_stock(holding.subject, binding)):
            return entries
        if self._is_cluster:
            return list(PermissionSet(entries) - PermissionSet(self._fresh.of_role(binding.role).rules))
        is_replaced = not all(map(rbac.is_inherited, rbac.versions(binding.role)))
        return [each for each in entries if is_replaced or not rbac.is_inherited(each.role)]

    def is_stock(self, subject: Key, binding: Binding) -> bool:
        """Whether the bootstrap policy binds the subject so, whatever has become of the role."""
        if not self._is_cluster:
            return self._rbac.is_inherited(binding)
        alike = self._fresh.bindings_of(subject).get(binding.namespace, ())
        return any(each.role == binding.role for each in alike)

    @cached_property
    def _fresh(self) -> Grants:
        # A cluster does not tell its gates, and it keeps the rules of the releases that it has been through.
        return Grants(builtin_policy().conditional)
