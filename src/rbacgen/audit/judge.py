"""The authorizer's answers, remembered, with a record of the permissions that gave them."""

from __future__ import annotations

from collections import defaultdict

from rbacgen.access.authorizer import Identity
from rbacgen.model.matching import Permission, Request, allows, permissions
from rbacgen.model.objects import Key
from rbacgen.sources import View

_REMEMBERED = 20_000


class Judge:
    def __init__(self, view: View, *, record_use: bool = False) -> None:
        self.used: dict[Key, set[Permission]] = defaultdict(set)
        """By the role that was bound. Filled only with `record_use`."""
        self._authorizer = view.authorizer
        self._record_use = record_use
        self._names = {name for role in view.rbac.roles for rule in role.rules for name in rule.names} | {""}
        self._namespaces = {binding.namespace for binding in view.rbac.bindings}
        self._answers: dict[tuple[object, ...], bool] = {}

    def allows(self, identity: Identity, request: Request) -> bool:
        verb, group, resource, subresource, name, namespace, url = request
        # Names that no rule lists all get one answer, as do namespaces that have no binding.
        listed_name = name if name in self._names else None
        bound_namespace = namespace if namespace in self._namespaces else ""
        question = (identity, verb, group, resource, subresource, listed_name, bound_namespace, url)
        answer = self._answers.get(question)
        if answer is None:
            if len(self._answers) >= _REMEMBERED:
                self._answers.clear()
            answer = self._answers[question] = self._authorizer.decide(identity, request).allowed
            if answer and self._record_use:
                self._record(identity, request)
        return answer

    def _record(self, identity: Identity, request: Request) -> None:
        """Every permission that allows it counts as used, or two that overlap could both be removed."""
        for grant in self._authorizer.grants(*identity.keys):
            if grant.namespace in ("", request.namespace) and allows(grant.rule, request):
                used = (each for each in permissions(grant.rule) if allows(each.as_rule(), request))
                self.used[grant.role.key].update(used)
