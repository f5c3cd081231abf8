"""The questions that the graph answers: who reaches a goal, and what a subject reaches."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import count

from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation.chains import Chain, Held, Hop, is_subject
from rbacgen.access.escalation.controls import Control, Controls
from rbacgen.access.escalation.edges import Edge, Entry, Holding, Means, spread
from rbacgen.access.escalation.goals import EVERY_NAMESPACE, Goal, GoalMatcher
from rbacgen.access.escalation.network import Network
from rbacgen.access.escalation.operators import operator_steps
from rbacgen.access.escalation.server_gates import in_space
from rbacgen.access.escalation.steps import ASSUMPTIONS, STEPS, Step, assumed
from rbacgen.access.escalation.targets import Targets, bound_role
from rbacgen.access.grants import Grants
from rbacgen.access.members import Members
from rbacgen.catalogue import Catalogue, bundled
from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from rbacgen.model.objects import Key
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.release import Release
from rbacgen.model.space import Witness

Who = Identity | Key
_Tree = dict[Key, tuple[int, Edge | None]]
"""Each node's distance from the starts, and the edge by which it was reached."""


class EscalationGraph:
    """Who can act as whom. A subject pools the permissions of all that it reaches."""

    def __init__(
        self,
        grants: Grants,
        release: Release | None = None,
        steps: Iterable[Step] = (),
        assume: Mapping[str, bool] | None = None,
        catalogue: Catalogue | None = None,
        *,
        controls: Iterable[Control] = (),
        server_gates: Mapping[str, bool] | None = None,
    ) -> None:
        """With no release, in the grants or here, the steps of every release count.

        `server_gates` sets Kubernetes' gates that govern steps. With None they vary.
        """
        self.grants, self.space, self.release = grants, grants.space, release
        self.assumed = assumed(assume or {})
        self.controls, self._server_gates = Controls(controls), server_gates
        self.declared_steps = tuple(steps)
        bundled_steps = (each for each in STEPS if each.assumes in {"", *self.assumed})
        self.steps = (*bundled_steps, *self.declared_steps, *operator_steps(grants))
        self.catalogue = catalogue or bundled(release)
        self._matcher = GoalMatcher(self.catalogue)

    def reaching(
        self,
        goal: Goal,
        where: Callable[[Held], bool] | None = None,
        via: Callable[[Edge], bool] | None = None,
    ) -> Reaching:
        """Everybody who reaches the goal. `where` keeps only some of its holders, `via` only some steps."""
        return Reaching(self, lambda: self.held_for(goal, self.holdings_for(goal), where), via)

    def reached_from(
        self, who: Who, until: Goal | None = None, via: Callable[[Edge], bool] | None = None
    ) -> Reached:
        """All that a subject reaches. The search goes no further than those who always hold `until`."""
        return Reached(self, who, until, via)

    def on(
        self, grants: Grants, release: Release | None = None, controls: Iterable[Control] = ()
    ) -> EscalationGraph:
        """The graph of other objects, with the same steps and assumptions, and only these controls."""
        assume = {name: name in self.assumed for name in ASSUMPTIONS}
        return EscalationGraph(
            grants,
            release or self.release,
            self.declared_steps,
            assume,
            self.catalogue,
            controls=controls,
            server_gates=self._server_gates,
        )

    def short_of(self, target: Key) -> EscalationGraph:
        """The graph without the steps that lead to the target."""
        other = self.on(self.grants, controls=self.controls.all)
        other.steps = tuple(step for step in self.steps if step.target != target)
        return other

    def without(self, entry: Entry, people: Iterable[Who]) -> EscalationGraph:
        """The part that these people reach, if a subject is out of a binding."""
        other = copy(self)
        other.__dict__.pop("_by_scope", None)
        other._network = self._network.without(entry, [node for who in people for node in self.starts(who)])
        return other

    @property
    def accepted(self) -> list[Diagnostic]:
        """The controls that stop somebody whom the source binds."""
        if self.controls.all:
            _ = self._network
        return list(self.controls.used)

    def admits_privileged(self, namespace: str) -> Condition:
        """When Pod Security lets a privileged pod into the namespace. This takes no search."""
        return self._targets.surroundings.admits_privileged(namespace)

    def is_builtin(self, held: Held) -> bool:
        """Whether the built-in policy gives it by itself."""
        if held.binding is None:
            return held.role is None or held.rule.origin.is_builtin
        added = self.grants.added_to(held.binding.role, [SourcedRule(held.rule, role=held.role)])
        return self.grants.is_builtin(held.subject, held.binding) and not added

    def bound(self, subject: Key) -> Iterator[Holding]:
        """What a subject holds directly, without its groups. This takes no search."""
        return self._targets.holdings(subject)

    def counting(self, goal: Goal, holding: Holding) -> Sequence[SourcedRule]:
        """The rules of a holding that count for the goal. Holdings of one role mostly share the list."""
        return self._matcher.found(goal, holding.permissions, holding.namespace)

    def holdings_for(self, goal: Goal) -> Iterator[Holding]:
        """Those of every node, in the scopes that bear on the goal."""
        scopes = dict.fromkeys(("", EVERY_NAMESPACE, *goal.within)) if goal.within else self._by_scope
        return (each for scope in scopes for each in self._by_scope.get(scope, ()))

    @property
    def incoming(self) -> Mapping[Key, Sequence[Edge]]:
        return self._network.incoming

    @property
    def outgoing(self) -> Mapping[Key, Sequence[Edge]]:
        return self._network.outgoing

    def holdings(self, node: Key) -> Sequence[Holding]:
        return self._network.holdings.get(node, ())

    def steps_of(self, subject: Key) -> list[Edge]:
        """The steps that a subject can take first, without those of its groups."""
        return [edge for edge in self._network.outgoing.get(subject, ()) if edge.step]

    def binding_unknown_roles(self) -> Iterator[tuple[Key, Key]]:
        """Who can bind a role to itself that nothing here defines, and that role."""
        for node, edges in self.incoming.items():
            if (role := bound_role(node)) and not self.grants.rbac.versions(role):
                yield from ((edge.actor, role) for edge in edges if edge.step and is_subject(edge.actor))

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self.grants, self.assumed)

    @cached_property
    def _network(self) -> Network:
        dated = partial(in_space, space=self.space, release=self.release, chosen=self._server_gates)
        return Network(self.grants, self._targets, self.steps, dated, self.controls)

    @cached_property
    def _by_scope(self) -> dict[str, list[Holding]]:
        found: dict[str, list[Holding]] = defaultdict(list)
        for holdings in self._network.holdings.values():
            for holding in holdings:
                found[holding.namespace].append(holding)
        return dict(found)

    def held_for(
        self, goal: Goal, holdings: Iterable[Holding], where: Callable[[Held], bool] | None = None
    ) -> Iterator[Held]:
        """What counts for the goal in these holdings."""
        for holding in holdings:
            for entry in self.counting(goal, holding):
                held = holding.held(entry)
                if where is None or where(held):
                    yield held
                    # The holding's other rules could add no setting.
                    if entry.condition is ALWAYS:
                        break

    def starts(self, who: Who) -> list[Key]:
        """The nodes that stand for somebody, who may be in no binding."""
        return self._starts_of([who if isinstance(who, Identity) else Identity.of(who)])[0]

    def admit(self, people: Iterable[Who]) -> None:
        """Add the members of several groups all at once, as each addition costs a pass over the graph."""
        self._starts_of(each for each in people if isinstance(each, Identity))

    def shortest(
        self, starts: Iterable[Key], goal: Goal, witness: Witness, via: Callable[[Edge], bool] | None = None
    ) -> tuple[list[Edge], Held] | None:
        """The edges to the nearest holder of the goal, and what it holds."""
        tree: _Tree = {}
        for node in self._nearest(starts, witness, tree, via):
            for end in self.held_for(goal, self.holdings(node)):
                if witness.holds(end.condition):
                    return _path(tree, node)[::-1], end
        return None

    def _starts_of(self, identities: Iterable[Identity]) -> list[list[Key]]:
        network, starts, new = self._network, [], {}
        for identity in identities:
            keys = [key for key in identity.keys if key in network.holdings]
            if len(keys) > 1 and not set(keys[1:]) <= set(self._targets.groups_of(keys[0])):
                member = Key("Member", "", repr(identity))
                if member not in network.holdings:
                    new[member] = keys
                keys = [member, *keys]
            starts.append([*keys, *(each for each in self._targets.anonymous if each not in keys)])
        if new:
            network.add_members(new)
            self.__dict__.pop("_by_scope", None)
        return starts

    def _nearest(
        self,
        starts: Iterable[Key],
        witness: Witness,
        tree: _Tree,
        via: Callable[[Edge], bool] | None = None,
        backward: bool = False,
    ) -> Iterator[Key]:
        """The nodes in one setting, by their number of steps from the starts. It fills `tree` as it goes."""
        edges, order = self._network.incoming if backward else self._network.outgoing, count()
        pending: list[tuple[int, int, Key, Edge | None]] = [(0, next(order), node, None) for node in starts]
        while pending:
            distance, _, node, way = heapq.heappop(pending)
            if node in tree:
                continue
            tree[node] = (distance, way)
            yield node
            for edge in edges.get(node, ()):
                other = edge.actor if backward else edge.target
                if other not in tree and edge.is_among(via) and witness.holds(edge.condition):
                    length = len(self.hops([edge], witness)) if edge.pooled else int(bool(edge.step))
                    heapq.heappush(pending, (distance + length, next(order), other, edge))

    def hops(self, path: Sequence[Edge], witness: Witness) -> list[Hop]:
        hops: list[Hop] = []
        for edge in path:
            if edge.step is None:
                if hops and not is_subject(hops[-1].target):
                    hops[-1] = hops[-1]._replace(target=edge.target)
                continue
            uses = []
            if holding := edge.holding:
                uses = [
                    next(holding.held(r) for r in need if witness.holds(r.condition)) for need in edge.rules
                ]
            for need in edge.pooled:
                way, held = self._way_to_need(edge, need, witness)
                hops += (hop for hop in self.hops(way, witness) if hop not in hops)
                uses.append(held)
            hops.append(Hop(edge.step, edge.actor, edge.target, edge.namespace, tuple(uses)))
        return hops

    def _way_to_need(
        self, edge: Edge, need: Sequence[Sequence[Means]], witness: Witness
    ) -> tuple[list[Edge], Held]:
        tree: _Tree = {}
        for node in self._nearest([edge.actor], witness, tree, lambda other: other.round < edge.round):
            for holding, rules in (each for means in need for each in means if each[0].subject == node):
                for held in map(holding.held, rules):
                    if witness.holds(held.condition):
                        return _path(tree, node)[::-1], held
        raise AssertionError("an edge holds only where its needs are reached")

    def chain_along(self, who: Who, path: Sequence[Edge], end: Held | None, witness: Witness) -> Chain:
        condition = all_of([*(edge.condition for edge in path), end.condition if end else ALWAYS])
        subject = who.keys[0] if isinstance(who, Identity) else who
        return Chain(subject, tuple(self.hops(path, witness)), end, witness, condition)


class Reaching:
    """Who reaches some ends, found by one search backwards from them."""

    def __init__(
        self,
        graph: EscalationGraph,
        ends: Sequence[Held] | Callable[[], Iterable[Held]],
        via: Callable[[Edge], bool] | None = None,
    ) -> None:
        """A function is asked again when the graph grows, since a member of two groups may reach new ends."""
        self._graph, self._via = graph, via
        self._find_ends = ends if callable(ends) else lambda: ends
        self._search()

    @cached_property
    def subjects(self) -> dict[Key, Condition]:
        """Each bound subject that does, and when. If its implied groups do, only while it holds it."""
        graph, found = self._graph, dict[Key, Condition]()
        for subject in sorted(filter(graph.grants.bindings_of, self._reached)):
            if self._direct.get(subject) is ALWAYS:
                found[subject] = ALWAYS
                continue
            by_steps = any_of(e.condition & self.after(e) for e in graph.steps_of(subject))
            as_member = any_of(self._reached.get(each, NEVER) for each in graph._targets.groups_of(subject))
            condition = self._direct.get(subject, NEVER) | by_steps & ~as_member
            if condition is ALWAYS or graph.space.possible(condition):
                found[subject] = condition
        return found

    def after(self, edge: Edge) -> Condition:
        """When whoever takes this step reaches it."""
        return self._reached.get(edge.target, NEVER) if edge.is_among(self._via) else NEVER

    def when(self, who: Who) -> Condition:
        return any_of(self._reached.get(node, NEVER) for node in self._starts(who))

    def directly(self, who: Who) -> Condition:
        keys = (who if isinstance(who, Identity) else Identity.of(who)).keys
        return any_of(self._direct.get(key, NEVER) for key in keys)

    def chain(self, who: Who, witness: Witness | None = None) -> Chain | None:
        """A shortest one in the setting, by default in a smallest that has one."""
        graph, starts = self._graph, self._starts(who)
        if not (witness := witness or graph.space.smallest(self.when(who))):
            return None
        setting = (witness.release, *witness.gates.items())
        if setting not in self._trees:
            holders = [node for node, condition in self._direct.items() if witness.holds(condition)]
            # Of equally short chains, one that ends in the source itself tells its author more.
            holders.sort(key=lambda node: graph.is_builtin(self._ends[node][0]))
            self._trees[setting] = {}
            for _ in graph._nearest(holders, witness, self._trees[setting], self._via, backward=True):
                pass
        tree = self._trees[setting]
        if not (found := [node for node in starts if node in tree]):
            return None
        start = min(found, key=lambda node: tree[node][0])
        path = _path(tree, start, backward=True)
        ends = self._ends[path[-1].target if path else start]
        return graph.chain_along(
            who, path, next(end for end in ends if witness.holds(end.condition)), witness
        )

    def chains(self, members: Members) -> dict[Key, Chain]:
        """A chain for each bound subject and each member that has one."""
        people = members.identities
        self._graph.admit(people.values())
        everybody: dict[Key, Who] = {**people, **{each: each for each in self.subjects}}
        return {key: chain for key in sorted(everybody) if (chain := self.chain(everybody[key]))}

    def _starts(self, who: Who) -> list[Key]:
        starts = self._graph.starts(who)
        if len(self._graph._network.holdings) != self._nodes:
            self._search()
        return starts

    def _search(self) -> None:
        network = self._graph._network
        self._ends: dict[Key, list[Held]] = {}
        for end in self._find_ends():
            self._ends.setdefault(end.subject, []).append(end)
        self._direct = {node: any_of(each.condition for each in held) for node, held in self._ends.items()}
        self._nodes = len(network.holdings)
        self._reached = spread(
            self._direct.items(), network.incoming, self._graph.space, backward=True, via=self._via
        )
        self._trees: dict[object, _Tree] = {}


class Reached:
    """What one subject reaches, found by a search forwards that costs no more than it finds."""

    def __init__(
        self,
        graph: EscalationGraph,
        who: Who,
        until: Goal | None = None,
        via: Callable[[Edge], bool] | None = None,
    ) -> None:
        self._graph, self._who, self._until, self._via = graph, who, until, via
        self._starts = graph.starts(who)

    @cached_property
    def _reached(self) -> dict[Key, Condition]:
        graph, until = self._graph, self._until
        passes = (lambda node, _: self._holds(node, until) is not ALWAYS) if until else None
        starts = ((node, ALWAYS) for node in self._starts)
        return spread(starts, graph._network.outgoing, graph.space, via=self._via, passes=passes)

    def holdings(self) -> Iterator[Holding]:
        """All that it comes to hold, each while it does."""
        for node, when in self._reached.items():
            for each in self._graph.holdings(node):
                yield each if when is ALWAYS else each._replace(condition=when & each.condition)

    def held(self, namespace: str = "") -> PermissionSet:
        """All that it comes to hold in a namespace, or cluster-wide."""
        scopes = ("", EVERY_NAMESPACE, namespace) if namespace else ("",)
        return PermissionSet.union(each for scope in scopes for each in self._by_scope.get(scope, ()))

    @cached_property
    def _by_scope(self) -> dict[str, list[PermissionSet]]:
        found: dict[str, list[PermissionSet]] = defaultdict(list)
        for each in self.holdings():
            found[each.namespace].append(each.permissions.narrowed(each.condition))
        return found

    @cached_property
    def subjects(self) -> dict[Key, Condition]:
        """The bound subjects that it can act as, and when."""
        bound = self._graph.grants.bindings_of
        return {
            node: when for node, when in self._reached.items() if bound(node) and node not in self._starts
        }

    def when(self, goal: Goal) -> Condition:
        return any_of(when & self._holds(node, goal) for node, when in self._reached.items())

    def chain(self, goal: Goal, witness: Witness | None = None) -> Chain | None:
        """A shortest one in the setting, by default in a smallest that has one."""
        graph = self._graph
        if not (witness := witness or graph.space.smallest(self.when(goal))):
            return None
        found = graph.shortest(self._starts, goal, witness, self._via)
        return graph.chain_along(self._who, *found, witness) if found else None

    def _holds(self, node: Key, goal: Goal) -> Condition:
        return any_of(each.condition for each in self._graph.held_for(goal, self._graph.holdings(node)))


def _path(tree: _Tree, node: Key, backward: bool = False) -> list[Edge]:
    """The edges from the node back to where the search began."""
    path = []
    while edge := tree[node][1]:
        path.append(edge)
        node = edge.target if backward else edge.actor
    return path
