"""The subjects, roles, bindings, namespaces and workloads of a view, as tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from rbacgen.access.members import Members
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.facts import Namespace, Workload
from rbacgen.model.grouping import in_reading_order
from rbacgen.model.objects import MASTERS_GROUP, Binding, Key, Object, Role, Rule
from rbacgen.model.permission_set import SourcedRule
from rbacgen.model.rule_index import RuleIndex
from rbacgen.outputs.report.grids import Grids, spelt, targets_of
from rbacgen.outputs.report.places import Places
from rbacgen.outputs.report.records import (
    BindingRecord,
    Heading,
    NamespaceRecord,
    Positioned,
    Provenance,
    RoleRecord,
    RuleRecord,
    SubjectRecord,
    Words,
    WorkloadRecord,
)
from rbacgen.sources.reach import escalation_graph
from rbacgen.sources.views import View


class Inventory:
    def __init__(self, view: View, places: Places, members: Members) -> None:
        self._members = members
        self._scope_grids: dict[object, int] = {}
        self._view = view
        self.places = places
        self._authorizer = view.authorizer
        rbac = view.rbac
        self._graph = escalation_graph(view, all_settings=False)
        needs = (need for step in self._graph.steps for need in step.needs)
        named = chain(*(role.rules for role in rbac.roles), *(need.rules for need in needs))
        self.grids = Grids(named, view.catalogue if view.release else view.catalogue.with_newer())
        self._rules = Positioned[RuleRecord]()
        self._words = cache(_rule_words)
        self._index = cache(lambda roles: RuleIndex(self._granted(roles, "")))
        self._declared = cache(self._as_declared)
        self._roles = {role.key: at for at, role in enumerate(rbac.roles)}
        self._bindings = {binding.key: at for at, binding in enumerate(rbac.bindings)}
        subjects = {*self._authorizer.subjects, *(account.key for account in rbac.accounts), *members.users}
        subjects.update([MASTERS_GROUP] if members.users_in(MASTERS_GROUP) else ())
        self._subjects = Positioned[Key]((key, at) for at, key in enumerate(sorted(subjects)))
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
            "namespaces": list(self._namespaces()),
            "workloads": [self._workload(each) for each in rbac.workloads],
            "subjects": [self._subject(key) for key in self._subjects],
            # Those above fill these.
            "rules": list(self._rules),
            "rows": list(self.grids.rows),
            "resources": self.grids.resources(),
        }

    def subject(self, key: Key) -> int:
        """Its position. One that only another setting binds is added."""
        return self._subjects[key]

    def rule_of_any_setting(self, role: Key, entry: SourcedRule) -> tuple[int, bool]:
        """Its position, and whether the role has it in the report's setting."""
        return self._declared(role, entry.rule, entry.condition, entry.rule.origin[:2])

    def _as_declared(self, role: Key, rule: Rule, when: Condition, _place: object) -> tuple[int, bool]:
        origin = rule.origin._replace(condition=self._view.grants.space.simplified(when))
        return self.rule(replace(rule, origin=origin)), self._authorizer.table.of_role(role).covers(rule)

    def _heading(self, item: Object) -> Heading:
        return Heading(*item.key, item.origin.is_builtin, item.labels, item.annotations)

    def rule(self, rule: Rule) -> int:
        """Its position. It may be a piece of a rule, or one that only another setting has."""
        guarded = rule.guards or rule.origin.entries_switched_by
        guards = tuple((entry, str(when)) for field, entry, when in guarded if entry in getattr(rule, field))
        return self._rules[RuleRecord(*self._words(rule), guards, self.places.of(rule.origin))]

    def _role(self, role: Role) -> RoleRecord:
        rules = self._authorizer.rules_of(role.key)
        return RoleRecord(
            self._heading(role),
            self.places.of(role.origin),
            tuple(map(self.rule, rules)),
            self.grids.of(self._granted((role.key,), role.namespace)),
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
            self.places.of(binding.origin),
            role,
            (binding.role_kind, binding.role_name) if role is None else (),
            tuple(self._subjects[key] for key in subjects),
            tuple(self.places.of(subject.origin).condition for subject in subjects.values()),
        )

    def _namespaces(self) -> Iterator[NamespaceRecord]:
        rbac = self._view.rbac
        declared = {each.name: each for each in rbac.namespaces}
        named = [(each.key, each.origin) for each in (*rbac, *rbac.workloads)]
        named += ((each.subject, each.origin) for each in self._authorizer.table.bound)
        own = {*declared, *(key.namespace for key, origin in named if not origin.is_builtin)}
        for name in sorted({*own, *(key.namespace for key, _ in named)} - {""}):
            each = declared.get(name) or Namespace(name)
            heading, place = Heading(*each.key, name not in own, each.labels), self.places.of(each.origin)
            admits = self._graph.admits_privileged(name) is ALWAYS
            yield NamespaceRecord(heading, place, name in declared, each.pod_security, admits)

    def _workload(self, each: Workload) -> WorkloadRecord:
        account, place = self.subject(each.account), self.places.of(each.origin)
        return WorkloadRecord(str(each.key), account, each.form, each.host, each.secrets, place)

    def _subject(self, key: Key) -> SubjectRecord:
        bound = [each for some in self._authorizer.table.bindings_of(key).values() for each in some]
        account = self._view.rbac.get(key)
        origins = [each.origin for each in (*bound, *([account] if account else ()))]
        builtin = all(each.is_builtin for each in origins) and not self._members.groups_of(key)
        metadata = (account.labels, account.annotations) if account else ()
        groups = (group for group in self._members.keys_of(key) if group != key and group in self._subjects)
        return SubjectRecord(
            Heading(*key, builtin and (bool(origins) or key == MASTERS_GROUP), *metadata),
            self.places.of(account.origin) if account else Provenance(),
            tuple(self._scopes(key)),
            tuple(self._subjects[group] for group in groups if group.kind == "Group"),
            tuple(self._subjects[user] for user in self._members.users_in(key)),
        )

    def _scopes(self, subject: Key) -> Iterator[tuple[str, tuple[int, ...], int]]:
        by_namespace = self._authorizer.table.bindings_of(subject)
        everywhere = tuple(each.role for each in by_namespace.get("", ()))
        for namespace, bound in sorted(by_namespace.items(), key=lambda scope: scope[0]):
            roles = tuple(each.role for each in bound)
            if (key := (roles, everywhere if namespace else None)) not in self._scope_grids:
                beneath = self._index(everywhere) if namespace and everywhere else None
                self._scope_grids[key] = self.grids.of(self._granted(roles, namespace), beneath)
            yield namespace, tuple(self._bindings[each.binding.key] for each in bound), self._scope_grids[key]

    def _granted(self, roles: Sequence[Key], namespace: str) -> tuple[Rule, ...]:
        """The roles' rules, with an empty one in the place of each that counts for nothing there."""
        granted = {rule for role in roles for rule in self._authorizer.table.of_role(role, namespace).rules}
        rules = (rule for role in roles for rule in self._authorizer.rules_of(role))
        return tuple(rule if rule in granted else Rule(()) for rule in rules)


def _rule_words(rule: Rule) -> tuple[Words, Words, Words]:
    return tuple(in_reading_order(rule.verbs)), tuple(map(spelt, targets_of(rule))), rule.names
