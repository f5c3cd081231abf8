"""Who reaches into a namespace that is not its own, for all the tenants at once."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from rbacgen.access.escalation.chains import Chain, Held
from rbacgen.access.escalation.edges import Edge, spread
from rbacgen.access.escalation.goals import EVERY_NAMESPACE, Goal, named_namespaces
from rbacgen.access.escalation.search import EscalationGraph, Who
from rbacgen.access.escalation.steps import NODE
from rbacgen.access.grants import EVERYTHING
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from rbacgen.model.objects import Key
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.space import Witness

_NO_TENANT = "<none>"
Tenants = Mapping[str, Condition]
"""Tenants by name, each with when it counts."""


class WayOut(NamedTuple):
    """One cause of a subject's trespass: a binding elsewhere, or a step that leaves its namespaces."""

    cause: object
    kind: object
    """What it shares with the same mistake in other namespaces."""
    length: int
    chain: Callable[[], Chain]


class Tenancy:
    """Which tenant each namespace belongs to, and which tenants each node of the graph reaches."""

    def __init__(
        self,
        graph: EscalationGraph,
        owners: Mapping[str, Tenants],
        ignored: PermissionSet,
        *,
        guards_all: bool,
        most_homes: int = 1,
    ) -> None:
        """`guards_all`: a namespace of no tenant is foreign too. `most_homes` is that of one subject."""
        self._graph, self._owners, self._most_homes = graph, owners, most_homes
        self._anywhere = Goal(EVERYTHING, () if guards_all else owners, ignored=ignored, namespaced=True)
        self._namespaces: dict[str, dict[str, Condition]] = defaultdict(dict)
        for namespace, tenants in owners.items():
            for tenant, when in tenants.items():
                self._namespaces[tenant][namespace] = when
        self._goals: dict[frozenset[str], Goal] = {}

    def trespasses(self, who: Who, home: Tenants) -> Condition:
        """When somebody reaches beyond the namespaces of those tenants."""
        is_everywhere = self._anywhere.within and len(home) == len(self._namespaces)
        home = {**home, EVERY_NAMESPACE: all_of(home.values())} if is_everywhere else home
        found = (each for node in self._graph.starts(who) for each in self._reached.get(node, ()))
        return any_of(when & ~home.get(tenant, NEVER) for tenant, when in found)

    def foreign_to(self, home: Collection[str], witness: Witness) -> Goal:
        """Anything beyond the namespaces of those tenants."""
        listed = (each for tenant in home for each in self._namespaces[tenant].items())
        own = frozenset(namespace for namespace, when in listed if witness.holds(when))
        if own not in self._goals:
            self._goals[own] = replace(self._anywhere, outside=own)
        return self._goals[own]

    def ways_out(self, who: Who, home: Collection[str], witness: Witness) -> Iterator[WayOut]:
        """All of them, so that none hides another. The search ends where it leaves home."""
        graph, goal = self._graph, self.foreign_to(home, witness)
        paths: dict[Key, tuple[Edge, ...]] = dict.fromkeys(graph.starts(who), ())
        pending = deque(paths)
        while pending:
            path = paths[node := pending.popleft()]
            length, foreign = sum(bool(edge.step) for edge in path), set()
            for holding in graph.holdings(node):
                held = (each for each in graph.held_for(goal, [holding]) if witness.holds(each.condition))
                if end := next(held, None):
                    foreign.add(id(holding))
                    chain = partial(graph.chain_along, who, path, end, witness)
                    yield WayOut(_cause(end), (end.rule, bool(end.namespace)), length, chain)
            for edge in graph.outgoing.get(node, ()):
                if edge.target in paths or id(edge.holding) in foreign or not witness.holds(edge.condition):
                    continue
                if not edge.step or (edge.target.namespace and not goal.is_about(edge.target.namespace)):
                    paths[edge.target] = (*path, edge)
                    (pending.append if edge.step else pending.appendleft)(edge.target)
                elif any(t not in home and witness.holds(c) for t, c in self._reached.get(edge.target, ())):
                    chain = partial(self._chain_through, who, (*path, edge), goal, witness)
                    # A way to the node is mended in its namespace, and any other where it leads.
                    cause = (edge.step.name, edge.namespace if edge.target == NODE else edge.target)
                    yield WayOut(cause, edge.step.name, length + 1, chain)

    def _chain_through(self, who: Who, path: tuple[Edge, ...], goal: Goal, witness: Witness) -> Chain:
        found = self._graph.shortest([path[-1].target], goal, witness)
        assert found is not None
        return self._graph.chain_along(who, (*path, *found[0]), found[1], witness)

    @cached_property
    def _reached(self) -> dict[Key, list[tuple[str, Condition]]]:
        """One search backwards from each tenant.

        Whoever reaches a node that has reached more tenants, under one condition, than anybody is at home
        in, is a trespasser already. So later searches stop there, and together they take linear time.
        """
        graph = self._graph
        reached: dict[Key, list[tuple[str, Condition]]] = defaultdict(list)
        counts: Counter[tuple[Key, Condition]] = Counter()
        for tenant, holders in self._holders().items():
            passed = set()

            def passes(node: Key, when: Condition) -> bool:
                passed.add((node, when))  # noqa: B023
                return counts[node, when] <= self._most_homes

            for node, when in spread(
                holders, graph.incoming, graph.space, backward=True, passes=passes
            ).items():
                reached[node].append((tenant, when))
            counts.update(passed)
        return reached

    def _holders(self) -> dict[str, list[tuple[Key, Condition]]]:
        """Who holds anything in each tenant's namespaces, and under `EVERY_NAMESPACE` who does in all."""
        graph, goal = self._graph, self._anywhere
        found: dict[str, list[tuple[Key, Condition]]] = defaultdict(list)
        conditions: dict[int, Condition] = {}

        def add(node: Key, namespace: str, when: Condition) -> None:
            tenants = (
                {EVERY_NAMESPACE: ALWAYS} if namespace == EVERY_NAMESPACE else self._owners.get(namespace, {})
            )
            for tenant, owns in (*tenants.items(), (_NO_TENANT, ~any_of(tenants.values()))):
                if (both := when & owns) is not NEVER:
                    found[tenant].append((node, both))

        for holding in graph.holdings_for(goal):
            rules = graph.counting(goal, holding)
            if holding.namespace not in ("", EVERY_NAMESPACE):
                if id(rules) not in conditions:
                    conditions[id(rules)] = any_of(each.condition for each in rules)
                add(holding.subject, holding.namespace, holding.condition & conditions[id(rules)])
                continue
            for each in rules:
                for namespace in [*filter(goal.is_about, named_namespaces(each.rule))] or [EVERY_NAMESPACE]:
                    add(holding.subject, namespace, holding.condition & each.condition)
        return found


def _cause(end: Held) -> object:
    return end.binding.key if end.binding else end.subject
