"""Which rules a finding is about. Its line alone does not say: a cluster has none, and JSON may have one."""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from rbacgen.access.privileges import privileges, scope_of
from rbacgen.analyses.lint.finding import Finding
from rbacgen.model.objects import Key, Role, Rule
from rbacgen.sources.views import View

_Numbered = list[tuple[int, Rule]]


class RulesAtFault:
    def __init__(self, view: View) -> None:
        self._authorizer = view.authorizer
        self._roles = {str(role.key): role for role in view.rbac.roles}
        self._bindings = {str(binding.key): binding for binding in view.rbac.bindings}
        self._by_place = cache(self._rules_by_place)
        self._tripping = cache(self._rules_tripping)

    def of(self, finding: Finding) -> tuple[int, ...]:
        """Positions among the rules of the finding's role, or of the role that its binding refers to."""
        if role := self._roles.get(finding.object):
            return self._in_role(role, finding)
        binding = self._bindings.get(finding.object)
        if binding and str(binding.role) in self._roles:
            # All ordinary namespaces are alike, so one stands for them.
            namespace = "default" if scope_of(binding.namespace) == "namespace" else binding.namespace
            return self._tripping(binding.role, namespace, finding.check)
        return ()

    def _in_role(self, role: Role, finding: Finding) -> tuple[int, ...]:
        there = self._by_place(role.key).get(finding.origin[:2], [])
        if len(there) == 1 and finding.origin[:2] != role.origin[:2]:
            return (there[0][0],)
        tripping = _tripping(there, role.namespace, finding.check)
        return tripping or tuple(at for at, rule in there if finding.word and _has(rule, finding.word))

    def _rules_by_place(self, role: Key) -> dict[object, _Numbered]:
        found = defaultdict[object, _Numbered](list)
        for position, rule in enumerate(self._authorizer.rules_of(role)):
            found[rule.origin[:2]].append((position, rule))
        return found

    def _rules_tripping(self, role: Key, namespace: str, check: str) -> tuple[int, ...]:
        return _tripping(list(enumerate(self._authorizer.rules_of(role))), namespace, check)


def _tripping(rules: _Numbered, namespace: str, check: str) -> tuple[int, ...]:
    return tuple(at for at, rule in rules if any(each.check == check for each in privileges(rule, namespace)))


def _has(rule: Rule, word: str) -> bool:
    return word in (*rule.verbs, *rule.groups, *rule.resources, *rule.names, *rule.urls)
