"""Builds the graph: an edge for each step that a binding allows, then for those that take several."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace

from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation import steps
from rbacgen.access.escalation.chains import is_subject
from rbacgen.access.escalation.controls import Controls
from rbacgen.access.escalation.edges import Edge, Entry, Holding, Means, is_implied, spread, tidied
from rbacgen.access.escalation.goals import EVERY_NAMESPACE
from rbacgen.access.escalation.needs import Limit, Partial, StepMatcher, combinations, target_of
from rbacgen.access.escalation.steps import Step
from rbacgen.access.escalation.targets import Targets
from rbacgen.access.grants import Grants
from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from rbacgen.model.objects import MASTERS_GROUP, Key
from rbacgen.model.permission_set import PermissionSet, SourcedRule

_ON = "impersonate-on:"
_LONG_LIST = 100
MOST_STEPS_BY_NAME = 100_000


class Network:
    """Nodes are subjects, and what steps lead to. A node is added when something first leads to it."""

    def __init__(
        self,
        grants: Grants,
        targets: Targets,
        known: Sequence[Step],
        dated: Callable[[Condition], Condition],
        controls: Controls,
    ) -> None:
        self._grants, self._space, self._targets, self._controls = grants, grants.space, targets, controls
        self._omitted: Entry | None = None
        # Most sources have no token Secret and no workload with the host.
        known = [step for step in known if self._given(step, "", "") is not NEVER]
        self._matcher = StepMatcher([*known, *steps.by_server_side_apply(known)], dated, controls.steps)
        self._constrained = StepMatcher(steps.CONSTRAINED_STEPS, dated)
        self._constrains = any(_requests_on(grants.of_role(role), "") for role in grants.by_role)
        self._build((*grants.subjects, MASTERS_GROUP), None)

    def without(self, entry: Entry, roots: Sequence[Key]) -> Network:
        """What some nodes reach if a subject is out of a binding. It costs no more than they reach."""
        members = {node: self._members[node] for node in roots if node in self._members}
        other = copy(self)
        # What is used there says nothing about the real graph.
        other._controls = Controls(self._controls.all)
        other._build((key for node in roots for key in members.get(node, (node,))), entry)
        if members:
            other.add_members(members)
        return other

    def _build(self, roots: Iterable[Key], omitted: Entry | None) -> None:
        self.holdings: dict[Key, list[Holding]] = {}
        self.outgoing: dict[Key, list[Edge]] = defaultdict(list)
        self.incoming: dict[Key, list[Edge]] = defaultdict(list)
        self._omitted = omitted
        self._new: deque[Key] = deque()
        self._unconstrained: list[Key] = []
        self._members: dict[Key, Sequence[Key]] = {}
        self._partial: dict[int, tuple[Sequence[Partial], list[Holding]]] = {}
        self._pooled: dict[tuple[Key, Step, Key], Condition] = {}
        self._round = self._by_long_lists = 0
        for node in roots:
            self._meet(node)
        self._pool()

    def add_members(self, members: Mapping[Key, Sequence[Key]]) -> None:
        """New nodes that are each several subjects at once. A call costs a pass over the whole graph."""
        self._members.update(members)
        for node, groups in members.items():
            self.holdings[node] = []
            for group in groups:
                self._add(Edge(node, group))
        self._add_constrained(members.items())
        self._pool()

    def _meet(self, node: Key) -> None:
        if node not in self.holdings:
            self.holdings[node] = []
            self._new.append(node)

    def _add(self, edge: Edge) -> None:
        if edge.condition is not ALWAYS:
            edge = edge._replace(condition=tidied(edge.condition, self._space))
        if edge.condition is not NEVER:
            self.outgoing[edge.actor].append(edge)
            self.incoming[edge.target].append(edge)
            self._meet(edge.target)

    def _grow(self) -> None:
        while self._new:
            node = self._new.popleft()
            for holding in self._targets.holdings(node):
                if self._omitted is None or self._omitted not in holding.entries:
                    self._hold(holding)
            if self._constrains and self._grants.bindings_of(node):
                self._unconstrained.append(node)
            for other, condition in self._targets.included(node):
                self._add(Edge(node, other, condition))

    def _hold(self, holding: Holding) -> None:
        self.holdings[holding.subject].append(holding)
        allowed, partial = self._matcher.of(holding.permissions, not holding.namespace)
        edges = list(self._edges(holding, self._matcher)) if allowed else ()
        self._by_long_lists += len(edges) if len(edges) > _LONG_LIST else 0
        if self._by_long_lists > MOST_STEPS_BY_NAME:
            raise RbacgenError(
                f"long lists of resourceNames, each with many holders, make more than {MOST_STEPS_BY_NAME:,} "
                "steps from one subject to another",
                "Bind such a role to a group, and not to each of its members.",
                holding.binding.origin if holding.binding else None,
            )
        for edge in edges:
            self._add(edge)
        if partial:
            self._partial.setdefault(id(partial), (partial, []))[1].append(holding)

    def _edges(self, holding: Holding, matcher: StepMatcher) -> Iterator[Edge]:
        allowed, _ = matcher.of(holding.permissions, not holding.namespace)
        for step, (only_in, name), condition, rules in allowed:
            namespace = _where(step, holding, only_in)
            if namespace is None or (given := self._given(step, namespace, name)) is NEVER:
                continue
            if not self._is_stopped(step, holding.subject, holding):
                target, when = target_of(step, namespace, name), holding.condition & condition & given
                yield Edge(holding.subject, target, when, step, namespace, holding, rules)

    def _is_stopped(self, step: Step, node: Key, holding: Holding | None = None) -> bool:
        """Whether a control stops it. Gained rights take no controlled step: whoever gains them does."""
        if step.name not in self._controls.steps:
            return False
        keys = self._members.get(node) or (Identity.of(node).keys if is_subject(node) else ())
        control = self._controls.stopping(step, keys)
        if control and keys and (holding is None or self._is_own(holding)):
            self._controls.used[control.record] = None
        return bool(control or not keys)

    def _is_own(self, holding: Holding) -> bool:
        if not (binding := holding.binding):
            return False
        is_builtin = self._grants.is_builtin(holding.subject, binding)
        return not is_builtin or bool(self._grants.added_to(binding.role, list(holding.permissions)))

    def _serves(self, part: Partial, holding: Holding) -> bool:
        """A control stops its subjects from using a step's first need, whoever acts as them."""
        if not is_subject(holding.subject):
            return True
        if len(part.step.needs) == 1:
            return False
        return part.need > 0 or not self._is_stopped(part.step, holding.subject, holding)

    def _given(self, step: Step, namespace: str, name: str) -> Condition:
        if step.known_by and step.known_by == self._omitted:
            return NEVER
        return step.given(self._targets.surroundings, namespace, name) if step.given else ALWAYS

    def _pool(self) -> None:
        """Who reaches the holders of all a step's needs can take it, though no one binding allows it."""
        while True:
            self._grow()
            while self._unconstrained:
                subjects, self._unconstrained = self._unconstrained, []
                self._add_constrained((each, (each, *self._targets.groups_of(each))) for each in subjects)
                self._grow()
            self._round += 1
            # An admin reaches everything already, and so does whoever reaches one.
            tops = [(MASTERS_GROUP, ALWAYS), (steps.ALL_RIGHTS, ALWAYS)]
            admins = spread(tops, self.incoming, self._space, backward=True)
            found = [
                edge for each in self._means(admins).items() for edge in self._pooled_edges(*each, admins)
            ]
            if not found:
                return
            for edge in found:
                self._add(edge)

    def _means(self, admins: Mapping[Key, Condition]) -> dict[Step, list[dict[Limit, list[Means]]]]:
        """All that meets each need, for the steps of which every need is met somewhere."""
        parts: dict[Step, list[tuple[Partial, list[Holding]]]] = defaultdict(list)
        for partial, holdings in self._partial.values():
            plain = [each for each in holdings if each.subject not in admins]
            at_times = [each for each in holdings if admins.get(each.subject, ALWAYS) is not ALWAYS]
            for each in partial:
                when = any_of(rule.condition for rule in each.rules)
                more = [
                    h for h in at_times if not is_implied(h.condition & when, admins[h.subject], self._space)
                ]
                others = plain + more if more else plain
                if each.step.name in self._controls.steps:
                    others = [holding for holding in others if self._serves(each, holding)]
                if others:
                    parts[each.step].append((each, others))
        found: dict[Step, list[dict[Limit, list[Means]]]] = {}
        for step, met in parts.items():
            if len({each.need for each, _ in met}) == len(step.needs):
                needs = found[step] = [{} for _ in step.needs]
                for (_, at, (only_in, name), rules), holdings in met:
                    for holding in holdings:
                        if (namespace := _where(step, holding, only_in)) is not None:
                            limit = ("" if step.needs[at].scope == "anywhere" else namespace, name)
                            needs[at].setdefault(limit, []).append((holding, rules))
        return found

    def _pooled_edges(
        self, step: Step, needs: Sequence[dict[Limit, list[Means]]], admins: Mapping[Key, Condition]
    ) -> Iterator[Edge]:
        reaching: dict[tuple[int, Key | None], dict[Key, Condition]] = {}

        def reach(means: Sequence[Means], target: Key | None) -> dict[Key, Condition]:
            if (id(means), target) not in reaching:
                reaching[id(means), target] = self._reaching(means, admins, target)
            return reaching[id(means), target]

        for (namespace, name), found in combinations(needs):
            if (given := self._given(step, namespace, name)) is NEVER:
                continue
            target = target_of(step, namespace, name)
            pooled = [list(need.values()) for need in found]
            # What is met under a wider limit serves other targets too, and is searched once for all.
            by_need = [
                {
                    limit: reach(means, target if limit == (namespace, name) else None)
                    for limit, means in need.items()
                }
                for need in found
            ]
            # The others were seen to under the empty namespace.
            local = (each for need in by_need for limit, each in need.items() if limit[0] == namespace)
            able = {
                node: all_of(any_of(each.get(node, NEVER) for each in need.values()) for need in by_need)
                for nodes in local
                for node in nodes
                if admins.get(node) is not ALWAYS and node != target
            }
            for node, condition in able.items():
                condition = tidied(condition & given, self._space)
                if condition is NEVER or self._is_stopped(step, node):
                    continue
                groups = self._targets.groups_of(node) if is_subject(node) else []
                groups = [each for each in groups if each in able and not self._is_stopped(step, each)]
                known = self._pooled.get((node, step, target), NEVER)
                covered = any_of([known, admins.get(node, NEVER), *(able[group] for group in groups)])
                if not is_implied(condition, covered, self._space):
                    self._pooled[node, step, target] = known | condition
                    yield Edge(node, target, condition, step, namespace, None, (), pooled, self._round)

    def _reaching(
        self, means: Sequence[Means], admins: Mapping[Key, Condition], target: Key | None
    ) -> dict[Key, Condition]:
        """Who reaches any of the means, short of those who lead to the target anyway."""
        leading = (
            {edge.actor for edge in self.incoming.get(target, ()) if edge.condition is ALWAYS}
            if target
            else ()
        )

        def passes(node: Key, when: Condition) -> bool:
            return node not in leading and not is_implied(when, admins.get(node, NEVER), self._space)

        starts = ((h.subject, h.condition & any_of(r.condition for r in rules)) for h, rules in means)
        return spread(starts, self.incoming, self._space, backward=True, passes=passes)

    def _add_constrained(self, actors: Iterable[tuple[Key, Iterable[Key]]]) -> None:
        """The target of a constrained impersonation holds what both its taker and the other subject allow.

        Each actor comes with all the subjects whose permissions it has.
        """
        for subject, keys in actors if self._constrains else ():
            own = [each for key in keys for each in self.holdings[key]]
            for edge in (edge for holding in own for edge in self._edges(holding, self._constrained)):
                mode = f"{steps.CONSTRAINED_STEPS[edge.step]}:" if edge.step else ""
                limits = [
                    h._replace(permissions=on) for h in own if (on := _requests_on(h.permissions, mode))
                ]
                for other in self._subjects_in(edge.target) if limits else ():
                    node = Key(steps.CONSTRAINED, f"{subject} {mode}", str(other) if other.name else "a node")
                    is_new = node not in self.holdings
                    if shared := list(_within_limits(node, self.holdings[other], limits)):
                        self._add(edge._replace(actor=subject, target=node))
                        for holding in shared if is_new else ():
                            self._hold(holding)

    def _subjects_in(self, target: Key) -> list[Key]:
        self._meet(target)
        self._grow()
        found, pending = {target: None}, [target]
        while pending:
            for edge in self.outgoing.get(pending.pop(), ()):
                if edge.step is None and edge.target not in found:
                    found[edge.target] = None
                    pending.append(edge.target)
        # The server refuses this one group under constraints.
        return [
            each for each in found if (is_subject(each) or each == steps.KUBELET) and each != MASTERS_GROUP
        ]


def _where(step: Step, holding: Holding, only_in: str) -> str | None:
    """The namespace in which the holding serves the step: empty for all, None for none."""
    namespace = "" if holding.namespace == EVERY_NAMESPACE else holding.namespace
    if namespace and (
        only_in not in ("", namespace) or (step.namespaces and namespace not in step.namespaces)
    ):
        return None
    return namespace or only_in


def _requests_on(held: PermissionSet, mode: str) -> PermissionSet:
    """The requests that may be made while impersonating. A `*` is left out: its holder needs nobody else."""
    prefix = _ON + mode
    found = []
    for rule, condition, role in held:
        if verbs := tuple(verb.removeprefix(prefix) for verb in rule.verbs if verb.startswith(prefix)):
            found.append(SourcedRule(replace(rule, verbs=verbs), condition, role))
    return PermissionSet(found)


def _within_limits(node: Key, holdings: Iterable[Holding], limits: Sequence[Holding]) -> Iterator[Holding]:
    for holding in holdings:
        for limit in limits:
            scopes = {holding.namespace, limit.namespace} - {""}
            if len(scopes) < 2 and (shared := holding.permissions & limit.permissions):
                condition = holding.condition & limit.condition
                entries = (*holding.entries, *limit.entries)
                yield Holding(node, next(iter(scopes), ""), shared, condition, holding.binding, entries)
