"""What the aggregation controller makes of ClusterRoles that select others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from rbacgen.model.objects import Key, Rbac, Role, Rule, Selector


class Selection:
    """Finds the ClusterRoles that an aggregated role selects."""

    def __init__(self, roles: Iterable[Role]) -> None:
        self._roles = sorted(
            (role for role in roles if role.kind == "ClusterRole"), key=lambda role: role.name
        )
        self._by_label: dict[tuple[str, str], list[Role]] = defaultdict(list)
        for role in self._roles:
            for label in role.labels:
                self._by_label[label].append(role)
        self._matches: dict[Selector, list[Role]] = {}
        # A chain of aggregated roles asks about each of them again and again.
        self._selected: dict[tuple[str, tuple[Selector, ...]], list[Role]] = {}

    def of(self, role: Role) -> list[Role]:
        """In the controller's order: selector by selector, then by name."""
        if not role.selectors:
            return []
        if (key := (role.name, role.selectors)) not in self._selected:
            found = (other for selector in role.selectors for other in self._matching(selector))
            self._selected[key] = list({id(each): each for each in found if each.name != role.name}.values())
        return self._selected[key]

    def feeders(self, role: Role) -> list[Role]:
        """Every role whose rules reach this one, at any depth. In a cycle it is among them itself."""
        found: dict[int, Role] = {}
        pending = self.of(role)[::-1]
        while pending:
            if id(each := pending.pop()) not in found:
                found[id(each)] = each
                pending += self.of(each)[::-1]
        return list(found.values())

    def _matching(self, selector: Selector) -> list[Role]:
        if selector not in self._matches:
            candidates = min(
                (self._by_label[label] for label in selector.labels), key=len, default=self._roles
            )
            self._matches[selector] = [role for role in candidates if selector.selects(role.labels)]
        return self._matches[selector]


def effective_rules(rbac: Rbac) -> dict[Key, tuple[Rule, ...]]:
    """The rules of every role once aggregation has settled. Each rule keeps its origin."""
    rules = {role.key: role.rules for role in rbac.roles}
    aggregated = {role.name: role for role in rbac.roles if role.selectors is not None}
    if not aggregated:
        return rules
    selection = Selection(rbac.roles)
    feeders = {name: selection.feeders(role) for name, role in aggregated.items()}

    @cache
    def keeps_its_rules(name: str) -> bool:
        # The controller replaces a role's rules, unless nothing feeds it or a cycle hands them back.
        # What a server stored is what it grants, even if the feeders are not among these objects.
        if name not in aggregated or aggregated[name].from_server:
            return True
        others = feeders[name]
        return any(role.name == name for role in others) or not any(role.rules for role in others)

    for name, role in aggregated.items():
        # Plain feeders come first, so that a rule's origin is where it was written, not where it was copied.
        sources = sorted([*feeders[name], role], key=lambda each: each.selectors is not None)
        kept = (rule for each in sources if each.rules and keeps_its_rules(each.name) for rule in each.rules)
        rules[role.key] = tuple(dict.fromkeys(kept))
    return rules
