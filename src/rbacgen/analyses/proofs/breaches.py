"""Every way in which an expectation can fail, each under its condition."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation import ADMIN, Chain, EscalationGraph, Goal, Held
from rbacgen.access.escalation.edges import Holding
from rbacgen.access.escalation.isolation import foreign_to, trespassers
from rbacgen.access.questions import as_sent
from rbacgen.analyses.proofs.subjects import KnownSubjects
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.grouping import gather
from rbacgen.model.matching import Permission
from rbacgen.model.objects import ACCOUNTS, AUTHENTICATED, UNAUTHENTICATED, Binding, Key, Rule, Subject
from rbacgen.model.parts import cases
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.space import Witness
from rbacgen.sources.declare.expectations import (
    AccessExpectation,
    AdminExpectation,
    CoverExpectation,
    Expectation,
    IsolationExpectation,
    WildcardExpectation,
)

_Rules = Sequence[SourcedRule]
_HERE = "<namespace>"
_EVERYBODY = frozenset(Key("Group", "", name) for name in (ACCOUNTS, AUTHENTICATED, UNAUTHENTICATED))


class Breach(NamedTuple):
    """Either `rules` or `chain` is the evidence."""

    subject: Key
    condition: Condition
    rules: _Rules = ()
    """Breaches that are about the same rules share the very same list."""
    namespace: str = ""
    binding: Binding | None = None
    lacks: bool = False
    chain: Callable[[Witness], Chain | None] | None = None


class BreachFinder:
    def __init__(
        self,
        graph: EscalationGraph,
        subjects: KnownSubjects,
        translated: Callable[[Condition], Condition],
    ) -> None:
        self._graph, self._grants = graph, graph.grants
        self._subjects, self._translated = subjects, translated
        self._conditions: dict[int, tuple[_Rules, Condition]] = {}

    def of(self, expectation: Expectation) -> Iterable[Breach]:
        match expectation:
            case CoverExpectation(wider=wider, narrower=narrower):
                lacking = list(self._grants.of_role(narrower) - self._grants.of_role(wider))
                return [Breach(wider, self._any(lacking), lacking, lacks=True)]
            case WildcardExpectation(subjects=listed):
                wildcards = cache(_wildcards)
                return self._others_hold(listed, lambda holding: wildcards(holding.permissions))
            case AdminExpectation(subjects=listed):
                return self._others_reach(listed, ADMIN)
            case IsolationExpectation(tenants=tenants):
                return self._trespassing(tenants)
            case AccessExpectation():
                return self._of_access(expectation)
        raise TypeError(f"{type(expectation).__name__} is no kind of expectation")

    def _of_access(self, expectation: AccessExpectation) -> Iterator[Breach]:
        graph, pieces = self._graph, (piece for rule in expectation.rules for piece in cases(rule))
        wanted = PermissionSet(SourcedRule(each, self._translated(each.origin.condition)) for each in pieces)
        within, outside = dict.fromkeys(expectation.namespaces), frozenset(expectation.spared_namespaces)
        goal = Goal(wanted, within, outside, cautious=True)
        holders = [expectation.role] if expectation.role else self._listed(expectation.subjects)
        if expectation.mode == "can":
            yield from self._lacking(holders, wanted, expectation)
        elif expectation.role:
            held = list(self._grants.of_role(expectation.role) & wanted)
            yield Breach(expectation.role, self._any(held), held)
        elif expectation.mode == "only" and expectation.indirect:
            yield from self._others_reach(expectation.subjects, goal)
        elif expectation.mode == "only":
            yield from self._others_hold(expectation.subjects, partial(graph.counting, goal), within)
        elif expectation.indirect and len(holders) > 1:
            reach = graph.reaching(goal)
            yield from (Breach(each, reach.when(each), chain=partial(reach.chain, each)) for each in holders)
        elif expectation.indirect:
            for holder in holders:
                reached = graph.reached_from(holder, until=goal)
                yield Breach(holder, reached.when(goal), chain=partial(reached.chain, goal))
        else:
            for holder in holders:
                for holding in (each for key in Identity.of(holder).keys for each in graph.bound(key)):
                    if found := graph.counting(goal, holding):
                        yield self._held(holder, holding, found, ALWAYS)

    def _lacking(
        self, holders: Iterable[Key], wanted: PermissionSet, expectation: AccessExpectation
    ) -> Iterator[Breach]:
        lacks = cache(lambda needed, held: list(needed - held))
        asked = self._as_asked(wanted)
        for holder in holders:
            keys = () if holder.is_role else Identity.of(holder).keys
            reached = self._graph.reached_from(holder) if expectation.indirect else None
            for namespace in expectation.namespaces or ("",):
                for where, needed in asked.items():
                    scope = namespace if where == _HERE else where
                    held = self._grants.held(keys, scope) if keys else self._grants.of_role(holder)
                    if (lacking := lacks(needed, held)) and reached:
                        lacking = lacks(needed, reached.held(scope))
                    if lacking:
                        yield Breach(holder, self._any(lacking), lacking, namespace, lacks=True)

    def _as_asked(self, wanted: PermissionSet) -> dict[str, PermissionSet]:
        """What real requests would need, by the namespace in which they are asked."""
        found: dict[str, dict[Condition, list[Permission]]] = defaultdict(lambda: defaultdict(list))
        for permission, entry in wanted.permissions():
            request = permission.as_request(_HERE)
            sent = as_sent(request, self._graph.catalogue)
            needed = permission if sent.name == request.name else permission._replace(name=None)
            found[sent.namespace][entry.condition].append(needed)
        return {
            scope: PermissionSet(SourcedRule(rule, when) for when in each for rule in gather(each[when]))
            for scope, each in found.items()
        }

    def _others_hold(
        self, listed: Sequence[Subject], counting: Callable[[Holding], _Rules], within: Collection[str] = ()
    ) -> Iterator[Breach]:
        """What the source itself gives to any subject, while that subject is not listed."""
        exempt = self._listed(listed)
        for scope in ("", *within) if within else sorted(self._by_scope):
            for holding in self._by_scope.get(scope, ()):
                unlisted = ~exempt.get(holding.subject, NEVER)
                if unlisted is not NEVER and (found := self._added(holding, counting(holding))):
                    yield self._held(holding.subject, holding, found, unlisted)

    def _added(self, holding: Holding, entries: _Rules) -> _Rules:
        """Of some rules of a holding, those that the source itself gives."""
        if not (entries and holding.binding):
            return ()
        is_builtin = self._grants.is_builtin(holding.subject, holding.binding)
        return self._grants.added_to(holding.binding.role, entries) if is_builtin else entries

    @cached_property
    def _by_scope(self) -> dict[str, list[Holding]]:
        found: dict[str, list[Holding]] = defaultdict(list)
        for subject in self._grants.subjects:
            for holding in self._graph.bound(subject):
                found[holding.namespace].append(holding)
        return found

    def _others_reach(self, listed: Sequence[Subject], goal: Goal) -> Iterator[Breach]:
        exempt, reach = self._listed(listed), self._graph.reaching(goal, self._is_not_everybodys)
        for subject, reaches in reach.subjects.items():
            if (unlisted := ~exempt.get(subject, NEVER)) is not NEVER:
                condition = reaches & unlisted & self._bound_by_source(subject)
                yield Breach(subject, condition, chain=partial(reach.chain, subject))

    def _is_not_everybodys(self, held: Held) -> bool:
        """What every cluster gives to everybody would make each subject a breach."""
        if held.subject not in _EVERYBODY:
            return True
        holding = Holding(held.subject, held.namespace, PermissionSet(), ALWAYS, held.binding)
        return bool(self._added(holding, [SourcedRule(held.rule, ALWAYS, held.role)]))

    def _bound_by_source(self, subject: Key) -> Condition:
        """When the source binds the subject, or adds to a role that the bootstrap policy binds it to."""

        def adds(holding: Holding) -> Condition:
            if holding.binding and not self._grants.is_builtin(subject, holding.binding):
                return ALWAYS
            return any_of(each.condition for each in self._added(holding, [*holding.permissions]))

        return any_of(holding.condition & adds(holding) for holding in self._graph.bound(subject))

    def _trespassing(self, tenants: Sequence[tuple[str, Sequence[Subject]]]) -> Iterator[Breach]:
        homes: dict[Key, dict[str, Condition]] = defaultdict(dict)
        for namespace, subjects in tenants:
            for subject, condition in self._listed(subjects).items():
                homes[subject][namespace] = condition
        namespaces = dict.fromkeys(namespace for namespace, _ in tenants)

        def chain(subject: Key, witness: Witness) -> Chain | None:
            own = {namespace for namespace, when in homes[subject].items() if witness.holds(when)}
            return self._graph.reached_from(subject).chain(foreign_to(own, namespaces), witness)

        for subject, condition in trespassers(self._graph, namespaces, homes).items():
            yield Breach(subject, condition, chain=partial(chain, subject))

    def _listed(self, subjects: Iterable[Subject]) -> dict[Key, Condition]:
        """Each subject that they stand for, and when."""
        found: dict[Key, Condition] = {}
        for subject in subjects:
            for key in self._subjects.meant_by(subject):
                found[key] = found.get(key, NEVER) | self._translated(subject.origin.condition)
        return found

    def _held(self, subject: Key, holding: Holding, rules: _Rules, when: Condition) -> Breach:
        condition = when & holding.condition & self._any(rules)
        return Breach(subject, condition, rules, holding.namespace, holding.binding)

    def _any(self, rules: _Rules) -> Condition:
        # The list is kept, so that no other takes its identity.
        if id(rules) not in self._conditions:
            self._conditions[id(rules)] = (rules, any_of(each.condition for each in rules))
        return self._conditions[id(rules)][1]


def _wildcards(held: PermissionSet) -> list[SourcedRule]:
    return [entry._replace(rule=part) for entry in held for part in _starred_parts(entry.rule)]


def _starred_parts(rule: Rule) -> Iterator[Rule]:
    """The parts of the rule that have `*` for their verb, group or resource."""
    for field in ("verbs", "groups", "resources"):
        entries = getattr(rule, field)
        if "*" in entries:
            star: dict[str, Any] = {field: ("*",)}
            rest: dict[str, Any] = {field: tuple(entry for entry in entries if entry != "*")}
            yield replace(rule, **star)
            if not rest[field]:
                return
            rule = replace(rule, **rest)
