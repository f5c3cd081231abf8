"""Roles that no source defines, and whether any rules of theirs could change a verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from rbacgen.access.escalation import EscalationGraph
from rbacgen.access.escalation.edges import spread
from rbacgen.access.escalation.search import Who
from rbacgen.access.grants import EVERYTHING, Grants
from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.objects import Key, Role
from rbacgen.support.text import listed


class UnknownRoles:
    """The graph takes them to be empty. A verdict that is the same if they grant everything stands."""

    def __init__(self, graph: EscalationGraph) -> None:
        self._graph = graph

    def roles(self, *, chains: bool) -> frozenset[Key]:
        """Those that somebody is bound to or, with `chains`, can bind."""
        return frozenset(role for _, role, _ in self._ways(chains))

    def at_worst(self, roles: Collection[Key]) -> EscalationGraph:
        graph, rbac = self._graph, self._graph.grants.rbac
        filled = (Role(each.kind, each.name, each.namespace, rules=EVERYTHING.rules) for each in roles)
        return graph.on(Grants(rbac.with_objects((*rbac, *filled))), controls=graph.controls.all)

    def doubts(
        self, people: Iterable[Who], bindings: Collection[Key], *, chains: bool
    ) -> dict[Key, Diagnostic]:
        """For the roles of these bindings or, without any, for those that these people come by."""
        graph = self._graph
        found: dict[Key, list[str]] = defaultdict(list)
        if bindings:
            for each in graph.grants.dangling:
                if each.binding.key in bindings:
                    found[each.role].append(f"{each.subject} is bound to it")
        else:
            starts = [(node, ALWAYS) for who in people for node in graph.starts(who)]
            reached = spread(starts, graph.outgoing, graph.space, via=None if chains else lambda _: False)
            for who, role, how in self._ways(chains):
                if who in reached:
                    found[role].append(f"{who} {how}")
        message = "it is in none of the sources, so its rules are not known, and "
        return {
            role: Diagnostic(message + listed(ways), object=str(role), code="unknown-role")
            for role, ways in found.items()
        }

    def _ways(self, chains: bool) -> Iterator[tuple[Key, Key, str]]:
        yield from ((who, role, "is bound to it") for who, role in self._dangling)
        yield from ((who, role, "can bind it") for who, role in (self._bindable if chains else ()))

    @cached_property
    def _dangling(self) -> list[tuple[Key, Key]]:
        return sorted({(each.subject, each.role) for each in self._graph.grants.dangling})

    @cached_property
    def _bindable(self) -> list[tuple[Key, Key]]:
        return sorted(set(self._graph.binding_unknown_roles()))
