"""What the checks on whole sources look at: the table of grants, and which of it the sources add."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from rbacgen.access.escalation.steps import NODE
from rbacgen.access.grants import BoundSubject
from rbacgen.access.privileges import CLUSTER_ADMIN, Scope, privileges, scope_of, websocket_check
from rbacgen.analyses.lint.finding import Family, Finding, Severity
from rbacgen.analyses.lint.own_accounts import with_own_accounts
from rbacgen.analyses.lint.vocabulary import Vocabulary
from rbacgen.analyses.lint.witnesses import Witnesses
from rbacgen.catalogue import BUNDLED_RELEASES, is_enabled
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of, constant
from rbacgen.model.objects import MASTERS_GROUP, Binding, Key, Object, Role, Rule
from rbacgen.model.origin import NOWHERE
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.rbac import Rbac
from rbacgen.model.settings import parse_feature_gates
from rbacgen.model.space import Witness
from rbacgen.sources.reach import escalation_graph
from rbacgen.support.text import listed, scope_in_words

if TYPE_CHECKING:
    from rbacgen.access.escalation import EscalationGraph
    from rbacgen.analyses.lint.waivers import Waivers
    from rbacgen.sources.views import View


class RolePrivilege(NamedTuple):
    """A privilege that a role grants in one scope."""

    check: str
    severity: Severity
    rules: tuple[Rule, ...]
    meaning: str
    condition: Condition
    source: SourcedRule
    added: bool
    """Whether it is the sources that grant it, and not the built-in policy."""


class Holders(NamedTuple):
    """Those who are bound to one role, in one kind of scope and under one condition."""

    role: Key
    bound: list[BoundSubject]

    @property
    def namespace(self) -> str:
        """One that stands for them all."""
        return self.bound[0].namespace


class Subjects:
    """Holders under one condition, in the words of a finding."""

    def __init__(self, bound: Sequence[BoundSubject], related: tuple[str, ...] = ()) -> None:
        self.first = first = bound[0]
        self.bound = bound
        self.related = related
        self.condition = first.condition
        if len(bound) == 1:
            self.keys: tuple[Key, ...] = (first.subject,)
            self.names, self.scope = str(first.subject), scope_in_words(first.namespace)
            self.who = f"{self.names} holds"
            self.facts: tuple[str, ...] = (f"{self.names} {self.scope}",)
            return
        self.keys = subjects = tuple(dict.fromkeys(each.subject for each in bound))
        self.names = listed(subjects)
        self.who = f"{self.names} {'holds' if len(subjects) == 1 else 'hold'}"
        namespaces = list(dict.fromkeys(each.namespace for each in bound))
        self.scope = f"in {listed(namespaces)}" if namespaces[0] else "cluster-wide"
        self.facts = tuple(f"{each.subject} {scope_in_words(each.namespace)}" for each in bound)

    @cached_property
    def through(self) -> str:
        return listed(list(dict.fromkeys(each.binding.key for each in self.bound)), 2)


class LintContext:
    """It spans all the settings, so each check says under which condition a finding is true."""

    def __init__(self, view: View, waivers: Waivers, installed: Rbac) -> None:
        self.as_written = view.grants
        """For the checks on accounts themselves. All others see what `with_own_accounts` makes of it."""
        self.view = view = with_own_accounts(view)
        self.waivers = waivers
        self.installed = installed
        """What a cluster is known to hold before the sources are applied."""
        self.grants = view.grants
        self.rbac = view.grants.rbac
        self.space = view.grants.space
        self.witnesses = Witnesses(view, self.space)
        self.own = view.own_conditional.objects
        """The sources' objects, without the built-in policy that lies beneath them."""
        self.roles = [item for item in self.own if isinstance(item, Role)]
        self.bindings = [item for item in self.own if isinstance(item, Binding)]
        self._privileges: dict[tuple[Key, Scope], list[RolePrivilege]] = {}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.view.catalogue, self.view.release)

    @cached_property
    def bindings_by_role(self) -> dict[Key, list[Binding]]:
        """The sources' own, also those with no subjects."""
        found: dict[Key, list[Binding]] = defaultdict(list)
        for binding in self.bindings:
            found[binding.role].append(binding)
        return dict(found)

    @cached_property
    def roles_of_charts(self) -> set[str]:
        return {str(role.key) for role in self.roles if self.space.charts}

    @cached_property
    def graph(self) -> EscalationGraph:
        """Other checks report the ways to a node, and whoever has one would hide all its other chains."""
        return escalation_graph(self.view).short_of(NODE)

    @cached_property
    def checks_websockets(self) -> bool:
        """False if `--feature-gates` turns that check off, so that a `get` stays enough."""
        given = parse_feature_gates(self.view.options.feature_gates)
        return not given or is_enabled(websocket_check().gate, BUNDLED_RELEASES[-1], given)

    def dated(self, dates: Condition) -> Condition:
        """For sources that span no releases, whether the chosen one is among them. With none, it may be."""
        if dates is ALWAYS or self.witnesses.release:
            return dates
        return constant(self.view.release is None or Witness(self.view.release, {}).holds(dates))

    def exists(self, key: Key) -> Condition:
        return ALWAYS if key in self.installed else self.rbac.exists(key)

    def about(
        self,
        item: Object,
        message: str,
        facts: tuple[str, ...],
        severity: Severity = "error",
        *,
        when: Condition = ALWAYS,
        word: str = "",
        cause: str = "",
    ) -> Finding:
        """About a whole object, while it is there."""
        condition = item.origin.condition & when
        name, word = str(item.key), word or item.name
        return Finding(name, item.origin, message, facts, severity, condition, word=word, cause=cause)

    def added_rules(self, role: Key) -> list[SourcedRule]:
        return [piece for entry in self._rules_of(role) for piece in entry.own_part()]

    def _rules_of(self, key: Key) -> Iterable[SourcedRule]:
        """If the sources give selectors to a built-in, bound role, what it gathers counts as theirs."""
        rules, rbac = self.grants.of_role(key), self.rbac
        versions = (each for each in rbac.versions(key) if isinstance(each, Role))
        role = next((each for each in versions if each.selectors and not each.origin.is_builtin), None)
        if not role or not any(each.origin.is_builtin for each in self.grants.by_role.get(key, ())):
            return rules
        return (
            each
            if each.own_part()
            else SourcedRule(replace(each.rule, origin=role.origin), each.condition, role)
            for each in rules
        )

    @cached_property
    def holders(self) -> list[Holders]:
        found: dict[tuple[Key, Scope, Condition], list[BoundSubject]] = {}
        for each in self.grants.bound:
            # No binding adds to what this group may do.
            if each.subject != MASTERS_GROUP:
                scope = scope_of(each.binding.namespace)
                found.setdefault((each.role, scope, self.space.simplified(each.condition)), []).append(each)
        return [
            Holders(role, bound) for (role, _, condition), bound in found.items() if condition is not NEVER
        ]

    def by_waiver(self, check: str, bound: Sequence[BoundSubject]) -> list[Subjects]:
        """Those for whom a binding or an account waives the check stand apart from the rest."""
        if not self.waivers.mention(check):
            return [Subjects(bound)]
        alike: dict[tuple[object, ...], list[BoundSubject]] = {}
        for each in bound:
            alike.setdefault(self.waivers.on(check, (each.binding.key, each.subject)), []).append(each)
        return [
            Subjects(each, (str(each[0].binding.key), str(each[0].subject)) if waivers else ())
            for waivers, each in alike.items()
        ]

    def privileges(self, role: Key, namespace: str) -> list[RolePrivilege]:
        """While the role is cluster-admin, that says it all."""
        key = (role, scope_of(namespace))
        if key not in self._privileges:
            found = [
                privilege
                for entry in self._rules_of(role)
                for piece, added in self._pieces(entry)
                for privilege in self._privileges_of(piece, added, namespace)
            ]
            admin = any_of(each.condition for each in found if each.check == CLUSTER_ADMIN)
            self._privileges[key] = merged(
                (each if each.check == CLUSTER_ADMIN else self.narrowed(each, ~admin) for each in found),
                by_rule=True,
            )
        return self._privileges[key]

    def narrowed(self, privilege: RolePrivilege, condition: Condition) -> RolePrivilege:
        return privilege._replace(condition=self.space.simplified(privilege.condition & condition))

    def _pieces(self, entry: SourcedRule) -> Iterator[tuple[SourcedRule, bool]]:
        added = entry.own_part()
        yield from ((piece, True) for piece in added)
        if not added:
            yield entry, False
        elif added[0] is not entry:
            yield from ((piece, False) for piece in PermissionSet([entry]) - PermissionSet(added))

    def _privileges_of(self, entry: SourcedRule, added: bool, namespace: str) -> Iterator[RolePrivilege]:
        for each in privileges(entry.rule, namespace):
            undated = each.check == "pod-exec" and not self.checks_websockets
            condition = entry.condition if undated else entry.condition & self.dated(each.dates)
            ruled_out = each.check == "aws-auth" and each.check not in self.graph.assumed
            severity = "note" if ruled_out else each.severity
            yield RolePrivilege(each.check, severity, (each.rule,), each.meaning, condition, entry, added)


def merged(found: Iterable[RolePrivilege], *, by_rule: bool) -> list[RolePrivilege]:
    """One for each check, severity and condition, and if asked for each rule as it is written."""
    alike: dict[tuple[object, ...], list[RolePrivilege]] = {}
    for each in found:
        if each.condition is not NEVER:
            rule, _, role = each.source
            place = (role and role.key, rule if rule.origin == NOWHERE else rule.origin[:2], each.added)
            alike.setdefault((each.check, each.severity, each.condition, by_rule and place), []).append(each)
    return [
        # What a `get` alone means is the weaker thing to say.
        max(same, key=lambda each: each.rules[0].verbs != ("get",))._replace(
            rules=tuple(dict.fromkeys(rule for each in same for rule in each.rules))
        )
        for same in alike.values()
    ]


def role_of(entry: SourcedRule) -> Key:
    """Where a rule of the table is written."""
    assert entry.role is not None
    return entry.role.key


SOURCE_CHECKS: Family[LintContext, Finding] = Family()
