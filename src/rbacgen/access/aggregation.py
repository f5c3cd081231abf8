"""What the aggregation controller makes of ClusterRoles that select others, in every setting at once."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, reduce
from operator import or_

from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.objects import Key, Role, Rule, Selector
from rbacgen.model.parts import has_rules
from rbacgen.model.permission_set import PermissionSet, SourcedRule, written
from rbacgen.model.rbac import Rbac
from rbacgen.model.rule_index import positions

_Selectors = tuple[Selector, ...]


class Selection:
    """Which ClusterRoles a selector matches, whatever their conditions. A set of roles is a bit mask."""

    def __init__(self, roles: Iterable[Role]) -> None:
        self._roles = sorted((r for r in roles if r.kind == "ClusterRole"), key=lambda role: role.name)
        self._by_label: dict[tuple[str, str], list[int]] = defaultdict(list)
        for at, role in enumerate(self._roles):
            for label in role.labels:
                self._by_label[label].append(at)
        self._masks: dict[Selector, int] = {}
        self._closures: dict[_Selectors, list[Role]] = {}

    def matching(self, selectors: _Selectors | None) -> list[Role]:
        """In the controller's order: selector by selector, then by name."""
        found = dict.fromkeys(at for selector in selectors or () for at in positions(self._mask(selector)))
        return [self._roles[at] for at in found]

    def of(self, role: Role) -> list[Role]:
        """The roles that this one selects. It never selects itself."""
        return [each for each in self.matching(role.selectors) if each.name != role.name]

    def reached(self, selectors: _Selectors | None) -> list[Role]:
        """Every role that the selectors lead to, at any depth, depth first."""
        if not selectors:
            return []
        if selectors not in self._closures:
            found, seen, pending = [], 0, [self._mask(selector) for selector in reversed(selectors)]
            while pending:
                if not (unseen := pending[-1] & ~seen):
                    pending.pop()
                    continue
                at = next(positions(unseen))
                seen |= 1 << at
                found.append(self._roles[at])
                pending += map(self._mask, reversed(found[-1].selectors or ()))
            self._closures[selectors] = found
        return self._closures[selectors]

    def feeders(self, role: Role) -> list[Role]:
        """Every other role whose rules may reach this one."""
        return [each for each in self.reached(role.selectors) if each.name != role.name]

    def selects(self, role: Role, other: Role) -> bool:
        return role.name != other.name and any(each.selects(other.labels) for each in role.selectors or ())

    def in_cycles(self) -> Iterator[Role]:
        """At least one role of each cycle of selectors. One search finds them all."""
        unseen = sum(1 << at for at, role in enumerate(self._roles) if role.selectors)
        path, on_path = [(0, unseen)], 0
        while path:
            if not (pending := path[-1][1] & unseen):
                on_path ^= path.pop()[0]
                continue
            role = self._roles[at := next(positions(pending))]
            selected = reduce(or_, map(self._mask, role.selectors or ()))
            if any(self._roles[each].name != role.name for each in positions(selected & on_path)):
                yield role
            unseen ^= 1 << at
            on_path |= 1 << at
            path.append((1 << at, selected))

    def _mask(self, selector: Selector) -> int:
        if selector not in self._masks:
            filed = (self._by_label.get(label, ()) for label in selector.labels)
            candidates = min(filed, key=len, default=range(len(self._roles)))
            matches = (1 << at for at in candidates if selector.selects(self._roles[at].labels))
            self._masks[selector] = reduce(or_, matches, 0)
        return self._masks[selector]


class Aggregation:
    """Each role's rules once the controller has settled. They are worked out on first use."""

    def __init__(self, rbac: Rbac) -> None:
        self._rbac = rbac
        self._reached: dict[_Selectors, list[tuple[Role, Condition]]] = {}
        self._gathered: dict[_Selectors, PermissionSet] = {}
        self._kept: dict[int, list[SourcedRule]] = {}

    @cached_property
    def selection(self) -> Selection:
        return Selection(self._rbac.roles)

    def rules(self, role: Role) -> PermissionSet:
        """What the role grants, if it is there. Each rule names the role where it is written."""
        if role.selectors is None:
            return PermissionSet(written(role))
        if role.selectors not in self._gathered:
            self._gathered[role.selectors] = PermissionSet(self._gather(role.selectors))
        gathered = self._gathered[role.selectors]
        # The roles that it leads to may include itself.
        if not role.rules or any(
            each is role and when is ALWAYS for each, when in self._reach(role.selectors)
        ):
            return gathered
        return gathered | PermissionSet(_not_copied(self._own_rules(role), gathered))

    def feeders(self, role: Role) -> list[tuple[Role, Condition]]:
        """The other roles that a chain of selectors leads to, each with when one does."""
        return [each for each in self._reach(role.selectors or ()) if each[0].name != role.name]

    def fed_by(self, roles: Collection[Key]) -> set[Key]:
        """The aggregated roles that any of these feed, at any depth."""
        aggregated = (role for role in self._rbac.roles if role.selectors)
        return {role.key for role in aggregated if any(each.key in roles for each, _ in self.feeders(role))}

    def ways(self, role: Role) -> dict[Key, tuple[Role, ...]]:
        """For each feeder, the roles between it and this one on a shortest chain of selectors, in order."""
        ways: dict[Key, tuple[Role, ...]] = {}
        pending = deque([role])
        expanded: set[_Selectors | None] = set()
        while pending:
            if (current := pending.popleft()).selectors not in expanded:
                expanded.add(current.selectors)
                for each in self.selection.of(current):
                    if each.key != role.key and each.key not in ways:
                        ways[each.key] = () if current is role else (current, *ways[current.key])
                        pending.append(each)
        return ways

    def way(self, role: Role, feeder: Role) -> list[Role]:
        """A shortest chain of selectors, from the role that the feeder feeds to the role itself."""
        between = self.ways(role).get(feeder.key)
        return [] if between is None else [*between, role]

    def _gather(self, selectors: _Selectors) -> list[SourcedRule]:
        # Plain feeders come first, so that a rule's origin is where it was written, not where it was copied.
        plain: list[SourcedRule] = []
        others: list[SourcedRule] = []
        for feeder, reached in self._reach(selectors):
            if feeder.rules:
                kept = plain if feeder.selectors is None else others
                kept += (each.narrowed(reached) for each in self._own_rules(feeder))
        return [*plain, *_not_copied(others, plain)]

    def _own_rules(self, role: Role) -> list[SourcedRule]:
        if id(role) not in self._kept:
            keeps = self._keeps_its_rules(role)
            self._kept[id(role)] = [each.narrowed(keeps) for each in written(role)]
        return self._kept[id(role)]

    def _keeps_its_rules(self, role: Role) -> Condition:
        """The controller replaces a role's rules, unless nothing feeds it or a cycle hands them back."""
        # What a server stored is what it grants, even if the feeders are not among these objects.
        if role.selectors is None or role.from_server:
            return ALWAYS
        feeders = self.feeders(role)
        fed = any_of(reached & has_rules(feeder) for feeder, reached in feeders)
        return ~fed | any_of(reached for feeder, reached in feeders if self.selection.selects(feeder, role))

    def _reach(self, selectors: _Selectors) -> list[tuple[Role, Condition]]:
        if selectors not in self._reached:
            roles = self.selection.reached(selectors)
            if all(role.origin.condition is ALWAYS for role in roles if role.selectors):
                self._reached[selectors] = [(role, role.origin.condition) for role in roles]
            else:
                when = self._spread(selectors)
                self._reached[selectors] = [(role, when.get(id(role), NEVER)) for role in roles]
        return self._reached[selectors]

    def _spread(self, start: _Selectors) -> dict[int, Condition]:
        """When each role is reached, where the aggregated roles on the way come and go."""
        space = self._rbac.space
        active: dict[_Selectors, Condition] = {start: ALWAYS}
        reached: dict[int, Condition] = {}
        pending = deque([start])
        while pending:
            selectors = pending.popleft()
            for role in self.selection.matching(selectors):
                when = active[selectors] & role.origin.condition
                reached[id(role)] = reached.get(id(role), NEVER) | when
                if role.selectors and not space.implies(when, known := active.get(role.selectors, NEVER)):
                    active[role.selectors] = space.simplified(known | when)
                    pending.append(role.selectors)
        return reached


def _not_copied(rules: Iterable[SourcedRule], originals: Iterable[SourcedRule]) -> Iterator[SourcedRule]:
    """A server stores a copy of each feeder's rules in every role above it."""
    seen = {each.rule for each in originals if each.condition is ALWAYS}
    for each in rules:
        if each.rule not in seen:
            yield each
            if each.condition is ALWAYS:
                seen.add(each.rule)


def cycle_doubts(roles: Iterable[Role], with_written_rules: Collection[Key]) -> Iterator[Diagnostic]:
    """In a cycle, the controller's order decides which written rules survive. `Aggregation` keeps them."""
    selection = Selection(roles)
    for role in selection.in_cycles():
        if any(each.key in with_written_rules for each in (role, *selection.feeders(role))):
            message = "in this cycle of aggregation, chance decides which written rules a cluster keeps"
            yield Diagnostic(message, "", role.origin, str(role.key), "aggregation-cycle")
            return


def effective_rules(rbac: Rbac) -> dict[Key, tuple[Rule, ...]]:
    """The rules of every role once aggregation has settled. Each rule keeps its origin."""
    aggregation = Aggregation(rbac)
    return {r.key: r.rules if r.selectors is None else aggregation.rules(r).rules for r in rbac.roles}
