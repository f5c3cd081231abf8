"""The subjects, roles and bindings of a view, as tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from rbacgen.access.members import Members
from rbacgen.model.grouping import in_reading_order
from rbacgen.model.objects import MASTERS_GROUP, Binding, Key, Object, Role, Rule
from rbacgen.outputs.report.grids import Grids, NamingRules, targets_of
from rbacgen.outputs.report.places import Places
from rbacgen.outputs.report.records import (
    BindingRecord,
    Heading,
    Positioned,
    Provenance,
    RoleRecord,
    RuleRecord,
    SubjectRecord,
    Words,
)
from rbacgen.sources.views import View

_UNCHECKED = "The API server allows this group everything, whatever its bindings say."


def rule_words(rule: Rule) -> tuple[Words, Words, Words]:
    """Its verbs, targets and names."""
    return tuple(in_reading_order(rule.verbs)), tuple(map(str, targets_of(rule))), rule.names


class Inventory:
    def __init__(self, view: View, places: Places, members: Members) -> None:
        self._members = members
        self._scope_grids: dict[object, int] = {}
        self._view = view
        self._places = places
        self._authorizer = view.authorizer
        rbac = view.rbac
        self._grids = Grids((rule for role in rbac.roles for rule in role.rules), view.catalogue)
        self._rules = Positioned[RuleRecord]()
        self._words = cache(rule_words)
        self._naming = cache(lambda roles: NamingRules(self._all_rules(roles)))
        self._roles = _positions(role.key for role in rbac.roles)
        self._bindings = _positions(binding.key for binding in rbac.bindings)
        subjects = {*self._authorizer.subjects, *(account.key for account in rbac.accounts), *members.users}
        subjects.update(
            {MASTERS_GROUP}.intersection(g for user in members.users for g in members.groups_of(user))
        )
        self._subjects = _positions(sorted(subjects))
        self._aggregation = self._authorizer.table.aggregation
        self._ways = {role.key: self._aggregation.ways(role) for role in rbac.roles if role.selectors}
        self._feeds: dict[Key, list[int]] = defaultdict(list)
        for key, ways in self._ways.items():
            for feeder in ways:
                self._feeds[feeder].append(self._roles[key])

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
        return Heading(*item.key, item.origin.is_builtin, item.labels, item.annotations)

    def _rule(self, rule: Rule) -> int:
        guards = tuple((guard.value, str(guard.condition)) for guard in rule.origin.entries_switched_by)
        return self._rules[RuleRecord(*self._words(rule), guards, self._places.of(rule.origin))]

    def _role(self, role: Role) -> RoleRecord:
        rules = self._authorizer.rules_of(role.key)
        return RoleRecord(
            self._heading(role),
            self._places.of(role.origin),
            tuple(map(self._rule, rules)),
            self._grids.of(rules, namespaced=bool(role.namespace)),
            role.selectors is not None,
            tuple(self._roles[each.key] for each in self._aggregation.selection.of(role)),
            tuple(self._feeds.get(role.key, ())),
            self._ways_of(role, rules) if role.selectors else (),
        )

    def _ways_of(self, role: Role, rules: Sequence[Rule]) -> tuple[tuple[int, ...], ...]:
        ways = {
            feeder: tuple(self._roles[key] for key in (feeder, *(each.key for each in between)))
            for feeder, between in self._ways[role.key].items()
        }
        written = {each.rule: each.role for each in reversed(list(self._aggregation.rules(role)))}
        return tuple(ways.get((written[rule] or role).key, ()) for rule in rules)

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
        own = (
            key in self._view.own
            or bool(self._members.groups_of(key))
            or any(binding.key in self._view.own for binding in bindings)
        )
        metadata = (account.labels, account.annotations) if account else ()
        groups = (group for group in self._members.keys_of(key) if group != key and group in self._subjects)
        return SubjectRecord(
            Heading(*key, not own, *metadata),
            self._places.of(account.origin) if account else Provenance(),
            tuple(self._scopes(key)),
            tuple(self._subjects[group] for group in groups if group.kind == "Group"),
            tuple(self._subjects[user] for user in self._members.users_in(key)),
            _UNCHECKED if key == MASTERS_GROUP else "",
        )

    def _scopes(self, subject: Key) -> Iterator[tuple[str, tuple[int, ...], int]]:
        by_namespace = self._authorizer.table.bindings_of(subject)
        everywhere = tuple(each.role for each in by_namespace.get("", ()))
        for namespace, bound in sorted(by_namespace.items(), key=lambda scope: scope[0]):
            roles = tuple(each.role for each in bound)
            if (key := (roles, everywhere if namespace else None)) not in self._scope_grids:
                beneath = self._naming(everywhere) if namespace and everywhere else None
                self._scope_grids[key] = self._grids.of(
                    self._all_rules(roles), namespaced=bool(namespace), beneath=beneath
                )
            yield namespace, tuple(self._bindings[each.binding.key] for each in bound), self._scope_grids[key]

    def _all_rules(self, roles: Iterable[Key]) -> list[Rule]:
        return [rule for role in roles for rule in self._authorizer.rules_of(role)]


def _positions(keys: Iterable[Key]) -> dict[Key, int]:
    return {key: position for position, key in enumerate(keys)}
