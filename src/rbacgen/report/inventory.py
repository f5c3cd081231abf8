"""The subjects, roles and bindings of a view, as tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from rbacgen.access.aggregation import Selection
from rbacgen.access.authorizer import Identity
from rbacgen.model.grouping import in_reading_order
from rbacgen.model.objects import MASTERS_GROUP, Binding, Key, Object, Role, Rule
from rbacgen.report.grids import Grids, Held, targets_of
from rbacgen.report.places import Places
from rbacgen.report.records import (
    BindingRecord,
    Heading,
    Positioned,
    Provenance,
    RoleRecord,
    RuleRecord,
    SubjectRecord,
    Words,
)
from rbacgen.sources import View

_UNCHECKED = "The API server allows this group everything, whatever its bindings say."


def rule_words(rule: Rule) -> tuple[Words, Words, Words]:
    """Its verbs, targets and names."""
    return tuple(in_reading_order(rule.verbs)), tuple(map(str, targets_of(rule))), rule.names


class Inventory:
    def __init__(self, view: View, places: Places) -> None:
        self._view = view
        self._places = places
        self._authorizer = view.authorizer
        rbac = view.rbac
        self._grids = Grids((rule for role in rbac.roles for rule in role.rules), view.catalogue)
        self._rules = Positioned[RuleRecord]()
        self._words = cache(rule_words)
        self._roles = _positions(role.key for role in rbac.roles)
        self._bindings = _positions(binding.key for binding in rbac.bindings)
        subjects = {*self._authorizer.subjects, *(account.key for account in rbac.accounts)}
        self._subjects = _positions(sorted(subjects))
        selection = Selection(rbac.roles)
        self._gathers = {role.key: selection.of(role) for role in rbac.roles if role.selectors}
        self._feeds: dict[Key, list[int]] = defaultdict(list)
        for key, gathered in self._gathers.items():
            for role in gathered:
                self._feeds[role.key].append(self._roles[key])

    def tables(self) -> dict[str, Sequence[object]]:
        rbac = self._view.rbac
        return {
            "roles": [self._role(role) for role in rbac.roles],
            "bindings": [self._binding(binding) for binding in rbac.bindings],
            "subjects": [self._subject(key) for key in self._subjects],
            # The three above fill these.
            "rules": list(self._rules),
            "grids": list(self._grids.grids),
            "rows": list(self._grids.rows),
            "resources": self._grids.resources(),
        }

    def _heading(self, item: Object) -> Heading:
        return Heading(*item.key, item.key not in self._view.own, item.labels, item.annotations)

    def _rule(self, rule: Rule) -> int:
        guards = tuple((guard.value, str(guard.condition)) for guard in rule.guards)
        return self._rules[RuleRecord(*self._words(rule), guards, self._places.of(rule.origin))]

    def _role(self, role: Role) -> RoleRecord:
        rules = self._authorizer.rules_of(role.key)
        return RoleRecord(
            self._heading(role),
            self._places.of(role.origin),
            tuple(map(self._rule, rules)),
            self._grids.of(rules, namespaced=bool(role.namespace)),
            role.selectors is not None,
            tuple(self._roles[each.key] for each in self._gathers.get(role.key, ())),
            tuple(self._feeds.get(role.key, ())),
        )

    def _binding(self, binding: Binding) -> BindingRecord:
        role = self._roles.get(binding.role)
        subjects = {subject.key(binding.namespace): subject for subject in binding.subjects}
        return BindingRecord(
            self._heading(binding),
            self._places.of(binding.origin),
            role,
            (binding.role_kind, binding.role_name) if role is None else (),
            tuple(self._subjects[key] for key in subjects),
            tuple(self._places.of(subject.origin).condition for subject in subjects.values()),
        )

    def _subject(self, key: Key) -> SubjectRecord:
        bindings = self._authorizer.bindings_of(key)
        account = self._view.rbac.get(key)
        own = key in self._view.own or any(binding.key in self._view.own for binding in bindings)
        metadata = (account.labels, account.annotations) if account else ()
        groups = (group for group in Identity.of(key).keys if group != key and group in self._subjects)
        return SubjectRecord(
            Heading(*key, not own, *metadata),
            self._places.of(account.origin) if account else Provenance(),
            tuple(self._scopes(bindings)),
            tuple(self._subjects[group] for group in groups if group.kind == "Group"),
            _UNCHECKED if key == MASTERS_GROUP else "",
        )

    def _scopes(self, bindings: list[Binding]) -> Iterable[tuple[str, tuple[int, ...], int]]:
        by_namespace: dict[str, list[Binding]] = defaultdict(list)
        for binding in bindings:
            by_namespace[binding.namespace].append(binding)
        beneath = None
        for namespace, bound in sorted(by_namespace.items()):
            rules = [rule for binding in bound for rule in self._authorizer.rules_of(binding.role)]
            grid = self._grids.of(rules, namespaced=bool(namespace), beneath=beneath)
            yield namespace, tuple(self._bindings[binding.key] for binding in bound), grid
            if not namespace and len(by_namespace) > 1:
                beneath = Held(rules)


def _positions(keys: Iterable[Key]) -> dict[Key, int]:
    return {key: position for position, key in enumerate(keys)}
