"""Every way in which an expectation can fail, each under its condition."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from rbacgen.access.escalation import ADMIN, Chain, Cut, EscalationGraph, Goal, Held, Seeker, best_cuts
from rbacgen.access.escalation.edges import Holding
from rbacgen.access.escalation.search import Who
from rbacgen.access.privileges import BROAD_SUBJECTS
from rbacgen.access.questions import as_sent
from rbacgen.analyses.proofs.evidence import Breach, direct_cuts
from rbacgen.analyses.proofs.subjects import KnownSubjects
from rbacgen.analyses.proofs.tenants import labelled_trespassers, listed_trespassers
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.grouping import gather
from rbacgen.model.matching import Permission
from rbacgen.model.objects import Key, Rule, Subject
from rbacgen.model.parts import cases
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.space import Witness
from rbacgen.sources.declare.expectations import (
    AccessExpectation,
    AdminExpectation,
    CoverExpectation,
    Expectation,
    IsolationExpectation,
    LabelIsolationExpectation,
    WildcardExpectation,
)

_Rules = Sequence[SourcedRule]
_HERE = "<namespace>"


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
        graph, ignored = self._graph, self._as_set(each.rule for each in expectation.ignored)
        match expectation:
            case CoverExpectation(wider=wider, narrower=narrower):
                lacking = list(self._grants.of_role(narrower) - self._grants.of_role(wider))
                return [Breach(wider, self._any(lacking), lacking, lacks=True)]
            case WildcardExpectation(subjects=listed):
                wildcards = cache(lambda held: _wildcards(held - ignored if ignored else held))
                return self._others_hold(listed, lambda holding: wildcards(holding.permissions))
            case AdminExpectation(subjects=listed):
                return self._others_reach(listed, ADMIN)
            case IsolationExpectation(tenants=tenants):
                homes = ((namespace, self._listed(subjects)) for namespace, subjects in tenants)
                return listed_trespassers(graph, self._subjects, homes, ignored)
            case LabelIsolationExpectation(label=label, subjects=but):
                return labelled_trespassers(graph, self._subjects, label, self._listed(but), ignored)
            case AccessExpectation():
                return self._of_access(expectation, ignored)
        raise TypeError(f"{type(expectation).__name__} is no kind of expectation")

    def cuts(self, expectation: Expectation, breaches: Sequence[Breach], witness: Witness) -> list[Cut]:
        """Of the breaches of one setting."""
        if not breaches[0].seekers:
            return direct_cuts(breaches)
        seekers = (each for breach in breaches if breach.seekers for each in breach.seekers(witness))
        is_only = isinstance(expectation, AdminExpectation) or getattr(expectation, "mode", "") == "only"
        return best_cuts(self._graph, seekers, witness, self._is_not_everybodys if is_only else None)

    def _as_set(self, rules: Iterable[Rule]) -> PermissionSet:
        pieces = (piece for rule in rules for piece in cases(rule))
        return PermissionSet(SourcedRule(each, self._translated(each.origin.condition)) for each in pieces)

    def _of_access(self, expectation: AccessExpectation, ignored: PermissionSet) -> Iterator[Breach]:
        graph, wanted, who = self._graph, self._as_set(expectation.rules), self._subjects.who
        within, outside = dict.fromkeys(expectation.namespaces), frozenset(expectation.spared_namespaces)
        goal = Goal(wanted, within, outside, cautious=True, ignored=ignored)
        holders = [expectation.role] if expectation.role else self._listed(expectation.subjects)
        if expectation.mode == "can":
            yield from self._lacking(holders, wanted, expectation)
        elif expectation.role:
            held = list(goal.part_of(self._grants.of_role(expectation.role)))
            yield Breach(expectation.role, self._any(held), held)
        elif expectation.mode == "only" and expectation.indirect:
            yield from self._others_reach(expectation.subjects, goal)
        elif expectation.mode == "only":
            yield from self._others_hold(expectation.subjects, partial(graph.counting, goal), within)
        elif expectation.indirect and len(holders) > 1:
            graph.admit(map(who, holders))
            reach = graph.reaching(goal)
            yield from (
                _chained(e, who(e), goal, reach.when(who(e)), partial(reach.chain, who(e))) for e in holders
            )
        elif expectation.indirect:
            for each in holders:
                reached = graph.reached_from(who(each), until=goal)
                yield _chained(each, who(each), goal, reached.when(goal), partial(reached.chain, goal))
        else:
            for holder in holders:
                for holding in (
                    each for key in self._subjects.members.keys_of(holder) for each in graph.bound(key)
                ):
                    if found := graph.counting(goal, holding):
                        yield self._held(holder, holding, found, ALWAYS)

    def _lacking(
        self, holders: Iterable[Key], wanted: PermissionSet, expectation: AccessExpectation
    ) -> Iterator[Breach]:
        lacks = cache(lambda needed, held: list(needed - held))
        asked, members = self._as_asked(wanted), self._subjects.constant_members
        for holder in holders:
            keys = () if holder.is_role else members.keys_of(holder)
            reached = self._graph.reached_from(members.who(holder)) if expectation.indirect else None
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
        # Whoever puts a member into a group gives it all that the group has, built in or not.
        for member in self._subjects.members.users:
            for group in self._subjects.members.groups_of(member):
                unlisted = ~exempt.get(member, NEVER) & ~exempt.get(group, NEVER)
                for holding in self._graph.bound(group) if unlisted is not NEVER else ():
                    if group not in BROAD_SUBJECTS and (found := counting(holding)):
                        yield self._held(member, holding, found, unlisted)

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
                yield _chained(subject, subject, goal, condition, partial(reach.chain, subject))
        members = self._subjects.members
        people = {
            member: each._replace(
                groups=tuple(g for g in each.groups if exempt.get(Key("Group", "", g)) is not ALWAYS)
            )
            for member, each in members.identities.items()
        }
        self._graph.admit(people.values())
        for member, identity in people.items():
            # A group that is listed only at times answers for its members at those times.
            keys = (member, *(each for each in identity.keys if each in members.groups_of(member)))
            if (
                condition := reach.when(identity) & ~any_of(exempt.get(key, NEVER) for key in keys)
            ) is not NEVER:
                yield _chained(member, identity, goal, condition, partial(reach.chain, identity))

    def _is_not_everybodys(self, held: Held) -> bool:
        """What every cluster gives to everybody would make each subject a breach."""
        if held.subject not in BROAD_SUBJECTS:
            return True
        holding = Holding(held.subject, held.namespace, PermissionSet(), ALWAYS, held.binding)
        return bool(self._added(holding, [SourcedRule(held.rule, ALWAYS, held.role)]))

    def _bound_by_source(self, subject: Key) -> Condition:
        """When the source binds the subject, or adds to a role that the built-in policy binds it to."""

        def adds(holding: Holding) -> Condition:
            if holding.binding and not self._grants.is_builtin(subject, holding.binding):
                return ALWAYS
            return any_of(each.condition for each in self._added(holding, [*holding.permissions]))

        return any_of(holding.condition & adds(holding) for holding in self._graph.bound(subject))

    def _listed(self, subjects: Iterable[Subject]) -> dict[Key, Condition]:
        """Each subject that they stand for, and when."""
        found: dict[Key, Condition] = {}
        for subject in subjects:
            for key in self._subjects.meant_by(subject):
                found[key] = found.get(key, NEVER) | self._translated(subject.origin.condition)
        return found

    def _held(self, subject: Key, holding: Holding, rules: _Rules, when: Condition) -> Breach:
        condition = when & holding.condition & self._any(rules)
        is_own = holding.binding and not self._grants.is_builtin(holding.subject, holding.binding)
        return Breach(
            subject, condition, rules, holding.namespace, holding.binding, holding.subject if is_own else None
        )

    def _any(self, rules: _Rules) -> Condition:
        # The list is kept, so that no other takes its identity.
        if id(rules) not in self._conditions:
            self._conditions[id(rules)] = (rules, any_of(each.condition for each in rules))
        return self._conditions[id(rules)][1]


def _chained(
    subject: Key, who: Who, goal: Goal, condition: Condition, chain: Callable[[Witness], Chain | None]
) -> Breach:
    return Breach(subject, condition, chain=chain, seekers=lambda _: [Seeker(subject, who, goal)])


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
