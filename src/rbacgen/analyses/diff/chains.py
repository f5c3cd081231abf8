"""Chains of steps that the new side opens, and the permissions that they rest on.

A chain counts if it newly leads to all that `cluster-admin` holds, or to what another subject holds
and that is either a grave privilege or a write outside that subject's own namespace.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation import ADMIN, Edge, EscalationGraph, Goal, Held, Reached, Reaching
from rbacgen.access.escalation.chains import is_subject
from rbacgen.access.escalation.edges import Holding
from rbacgen.access.escalation.goals import EVERY_NAMESPACE
from rbacgen.access.privileges import BROAD_SUBJECTS, held_privileges, privileges, scope_of
from rbacgen.analyses.diff.actors import Actor
from rbacgen.analyses.diff.changes import Changes
from rbacgen.analyses.diff.difference import NewChain
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.matching import permissions
from rbacgen.model.objects import AUTHENTICATED, Key, Rule, user_name
from rbacgen.model.permission_set import PermissionSet, SourcedRule

MOST_CHAINS_OF_A_SUBJECT = 10
_Granted = tuple[PermissionSet, Condition]
_EVERYBODY = Key("Group", "", AUTHENTICATED)
_USERS = ("User", "ServiceAccount")
_READS = frozenset({"get", "list", "watch"})


class ChainComparison:
    """Both graphs are of one space of settings."""

    def __init__(self, old: EscalationGraph, new: EscalationGraph, confined: Container[str] = ()) -> None:
        """A chain that ends in a `confined` namespace does not count."""
        self._confined = confined
        self._old, self._new, self._space = old, new, new.space
        self._weighty: dict[Hashable, PermissionSet] = {}
        self._lacking: dict[Hashable, PermissionSet] = {}

    def may_open(self, granted: Changes) -> bool:
        """False if the grants are plain reads that no step takes, which spares the search."""
        was, now = ({(each.name, each.target) for each in side.steps} for side in (self._old, self._new))
        needed = PermissionSet(rule for step in self._new.steps for need in step.needs for rule in need.rules)
        return was != now or any(
            not _READS.issuperset(rule.verbs)
            or privileges(rule)
            or any(needed.meeting(replace(rule, names=())))
            for rule in {each.rule for group in granted.groups for each in group.rules}
        )

    def opened(self, gainers: Iterable[Key], among: Collection[Key] | None = None) -> list[NewChain]:
        """`gainers` are the subjects whose permissions or steps have grown."""
        new = self._new
        # Whoever can act as a gainer gains too.
        gaining = Reaching(new, [Held(each, Rule(())) for each in gainers])
        alike: dict[Hashable, list[Key]] = defaultdict(list)
        for subject in new.grants.subjects:
            # A member that has only its group's steps is told once, as the group.
            if not new.steps_of(subject) or (among is not None and subject not in among):
                continue
            # A role that nobody holds may grow too, and with it those who may bind it.
            if subject in self._admins.subjects or gaining.when(subject) is not NEVER:
                alike[self._bound_as(new, subject), self._bound_as(self._old, subject)].append(subject)
        return [
            each._replace(alike=tuple(others))
            for subject, *others in alike.values()
            for each in self._of(subject, subject)
        ]

    def of_actors(self, actors: Iterable[Actor]) -> Iterator[NewChain]:
        """The chains of the subjects that workloads and people come to act as."""
        alike: dict[tuple[Key, Identity], list[Actor]] = defaultdict(list)
        for actor in actors:
            keys = [key for each in (*actor.was, _EVERYBODY) for key in Identity.of(each).keys]
            user = next((user_name(key) for key in (*keys, actor.key) if key.kind in _USERS), "")
            formerly = Identity(user, tuple(dict.fromkeys(key.name for key in keys if key.kind == "Group")))
            for subject in sorted(actor.now.keys() - actor.was.keys()):
                alike[subject, formerly].append(actor)
        for (subject, formerly), (first, *others) in alike.items():
            acting = any_of(each.now[subject] for each in (first, *others))
            for each in self._of(subject, formerly):
                if self._space.possible(when := each.condition & acting):
                    chain, rest = each.chain._replace(subject=first.key), tuple(other.key for other in others)
                    yield each._replace(
                        chain=chain, condition=self._space.simplified(when), causes=(), alike=rest
                    )

    def _of(self, subject: Key, formerly: Key | Identity) -> Iterator[NewChain]:
        """`formerly` is who stood in its place on the old side."""
        yield from self._to_admin(subject, formerly)
        yield from islice(self._to_others(subject, formerly), MOST_CHAINS_OF_A_SUBJECT)

    @cached_property
    def _admins(self) -> Reaching:
        return self._new.reaching(ADMIN)

    @cached_property
    def _former_admins(self) -> Reaching:
        return self._old.reaching(ADMIN)

    @staticmethod
    def _bound_as(graph: EscalationGraph, subject: Key) -> Hashable:
        """Subjects that are bound alike reach the same."""
        held = (each for key in Identity.of(subject).keys for each in graph.holdings(key))
        return frozenset((each.namespace, each.permissions, each.condition) for each in held)

    def _to_admin(self, subject: Key, formerly: Key | Identity) -> Iterator[NewChain]:
        admins, space = self._admins, self._space
        if subject not in admins.subjects or admins.directly(subject) is ALWAYS:
            return
        when = admins.subjects[subject] & ~admins.directly(subject) & ~self._former_admins.when(formerly)
        if (witness := space.smallest(when)) and (chain := admins.chain(subject, witness)):
            # Taking away the shortest chain would not close the way, so each first step is a cause.
            first_steps = self._new.steps_of(subject)
            leading = (e for e in first_steps if space.possible(when & e.condition & admins.after(e)))
            causes = (*chain.rests_on, *(held for edge in leading for held in _uses(edge)))
            yield NewChain(chain, True, space.simplified(when), causes)

    def _to_others(self, subject: Key, formerly: Key | Identity) -> Iterator[NewChain]:
        old, new, space = self._old, self._new, self._space
        no_admin, own = ~self._admins.when(subject), Identity.of(subject).keys
        if not space.possible(no_admin):
            return

        def is_near(edge: Edge) -> bool:
            # Another's step outside its own namespace is weighty itself, so the search can end there.
            return edge.actor in own or edge.namespace == edge.actor.namespace != ""

        reached = new.reached_from(subject, via=is_near)
        # From the cheapest to the dearest, which is seldom needed.
        had = [
            _Holdings(each for key in own for each in new.holdings(key)),
            _Holdings(old.reached_from(formerly, via=is_near).holdings()),
            _Holdings(old.reached_from(formerly).holdings()),
        ]
        for holding in reached.holdings():
            # What everybody gains is told once, as their own grant.
            is_anothers = is_subject(holding.subject) and holding.subject not in (*own, *BROAD_SUBJECTS)
            if is_anothers and holding.namespace not in self._confined:
                lacking = self._weighty_part(holding)
                for each in had:
                    lacking = lacking and self._beyond(lacking, each.within(holding.namespace))
                narrowed = lacking.narrowed(holding.condition & no_admin)
                if gained := [each for each in narrowed if space.possible(each.condition)]:
                    yield from self._chain_to(reached, holding, gained)

    def _chain_to(
        self, reached: Reached, holding: Holding, gained: Sequence[SourcedRule]
    ) -> Iterator[NewChain]:
        rule, when, _ = gained[0]
        goal = Goal.of(next(permissions(rule)).as_request(holding.namespace))
        if chain := reached.chain(goal, self._space.smallest(when)):
            causes = (*chain.rests_on, *map(holding.held, gained))
            yield NewChain(chain, False, self._space.simplified(when), causes)

    def _weighty_part(self, holding: Holding) -> PermissionSet:
        """Grave privileges, then the writes that are held outside the holder's own namespace."""
        held, namespace = holding.permissions, holding.namespace
        is_outside = not namespace or namespace != holding.subject.namespace
        key = (held, scope_of(namespace), is_outside)
        if key not in self._weighty:
            found = [
                source._replace(rule=replace(privilege.rule, origin=source.rule.origin))
                for privilege, source in held_privileges(held, namespace, self._new.release)
                if privilege.severity == "warning" and not privilege.rule.urls
            ]
            for each in held if is_outside else ():
                if not each.rule.urls and (verbs := tuple(v for v in each.rule.verbs if v not in _READS)):
                    found.append(each._replace(rule=replace(each.rule, verbs=verbs)))
            self._weighty[key] = PermissionSet(found)
        return self._weighty[key]

    def _beyond(self, rules: PermissionSet, had: tuple[_Granted, ...]) -> PermissionSet:
        """Tenants have the same roles, so one subtraction serves many."""
        if (rules, had) not in self._lacking:
            self._lacking[rules, had] = rules - PermissionSet.union(held.narrowed(when) for held, when in had)
        return self._lacking[rules, had]


class _Holdings:
    """Holdings by scope, which are not looked at until they are asked for."""

    def __init__(self, holdings: Iterable[Holding]) -> None:
        self._unread = iter(holdings)
        self._by_scope: dict[str, dict[_Granted, None]] = defaultdict(dict)

    def within(self, namespace: str) -> tuple[_Granted, ...]:
        for each in self._unread:
            self._by_scope[each.namespace][each.permissions, each.condition] = None
        scopes = ("", EVERY_NAMESPACE, namespace) if namespace else ("",)
        return tuple(each for scope in scopes for each in self._by_scope[scope])


def _uses(edge: Edge) -> Iterator[Held]:
    """All that meets the needs of a step, where one binding does."""
    if edge.holding:
        yield from (edge.holding.held(each) for rules in edge.rules for each in rules)
