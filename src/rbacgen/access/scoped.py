"""A permission together with where it holds."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from rbacgen.model.matching import Permission
from rbacgen.model.objects import Key


class Scoped(NamedTuple):
    """The scope `role` means wherever that ClusterRole is bound."""

    permission: Permission
    scope: Literal["cluster", "namespace", "role"]
    namespace: str | None = None

    @classmethod
    def within(cls, permission: Permission, namespace: str | None) -> Scoped:
        """In a namespace, or cluster-wide if it is empty."""
        return cls(permission, "namespace", namespace) if namespace else cls(permission, "cluster")

    @classmethod
    def in_role(cls, permission: Permission, role: Key) -> Scoped:
        return cls.within(permission, role.namespace) if role.namespace else cls(permission, "role")

    @property
    def order(self) -> tuple[object, ...]:
        """A key to sort by."""
        verb, group, resource, name, url = self.permission
        target = (url is not None, url or "", group or "", resource or "", name is not None, name or "")
        return (self.namespace or "", *target, verb)

    def as_json(self) -> dict[str, Any]:
        return {**self.permission._asdict(), "scope": self.scope, "namespace": self.namespace}
