"""The authorizer's answers, remembered."""

from __future__ import annotations

from rbacgen.access.authorizer import Authorizer, Identity
from rbacgen.model.matching import Request
from rbacgen.model.rbac import Rbac

REMEMBERED = 20_000


def listed_names(rbac: Rbac) -> frozenset[str]:
    """The names that a rule can tell apart from others, and the lack of a name."""
    return frozenset(name for role in rbac.roles for rule in role.rules for name in rule.names) | {""}


class DecisionCache:
    def __init__(self, authorizer: Authorizer) -> None:
        self._authorizer = authorizer
        self._names = listed_names(authorizer.rbac)
        self._namespaces = {binding.namespace for binding in authorizer.rbac.bindings}
        self._answers: dict[tuple[object, ...], bool] = {}

    def allows(self, identity: Identity, request: Request) -> bool:
        verb, group, resource, subresource, name, namespace, url = request
        # Names that no rule lists all get one answer, as do namespaces that have no binding.
        listed_name = name if name in self._names else None
        bound_namespace = namespace if namespace in self._namespaces else ""
        question = (identity, verb, group, resource, subresource, listed_name, bound_namespace, url)
        answer = self._answers.get(question)
        if answer is None:
            if len(self._answers) >= REMEMBERED:
                self._answers.clear()
            answer = self._answers[question] = self._authorizer.decide(identity, request).allowed
        return answer
