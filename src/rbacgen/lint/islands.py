"""Split a policy into parts that cannot affect one another, so that a gate costs only the parts it changes.

Two objects are on one island if, in any setting, a check on one may have to look at the other: a binding
with its role and its subjects, an aggregated role with its feeders, and all that may lie on an escalation
path. Flipping a gate leaves the findings of every other island as they were.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rbacgen.access.aggregation import Selection
from rbacgen.lint.paths import may_be_on_a_path
from rbacgen.model.conditions import Condition
from rbacgen.model.objects import ACCOUNTS, AUTHENTICATED, UNAUTHENTICATED, Binding, Key, Object, Role
from rbacgen.model.resolve import conditions_of
from rbacgen.model.settings import Setting

if TYPE_CHECKING:
    from rbacgen.sources import Source, View

_PATHS = Key("", "", "escalation paths")
_EVERYBODY = Key("", "", "the groups that subjects are in without saying so")


class Islands:
    """Of one Python policy in a view. An island goes by the key of one of its members."""

    def __init__(self, view: View, source: Source) -> None:
        own = [item for each in view.sources for item in each.declared]
        island = _connected(_links(own, view.base.objects))
        self._everybody = island.get(_EVERYBODY, _EVERYBODY)
        self._objects: dict[Key, list[Object]] = defaultdict(list)
        self._mentioning: dict[Condition, set[Key]] = defaultdict(set)
        for item in source.declared:
            home = island.get(item.key, item.key)
            self._objects[home].append(item)
            for condition in conditions_of(item):
                self._mentioning[condition].add(home)
        # The other sources are never cut down, so what they refer to must stay too.
        others = (item.key for each in view.sources if each is not source for item in each.declared)
        self._always_needed = {self._everybody, *(island.get(key, key) for key in others)}

    def affected(self, before: Setting, after: Setting) -> Sequence[Object] | None:
        """The declared objects that have to be linted again, or None if all of them do."""
        changed = {
            home
            for condition, homes in self._mentioning.items()
            if before.holds(condition) != after.holds(condition)
            for home in homes
        }
        if before.release != after.release or self._everybody in changed:
            return None
        return [item for home in changed | self._always_needed for item in self._objects.get(home, ())]


def _links(own: Sequence[Object], base: Sequence[Object]) -> Iterator[tuple[Key, Key]]:
    roles = [item for item in (*own, *base) if isinstance(item, Role)]
    powerful = {
        role.key for role in roles if role.selectors is not None or any(map(may_be_on_a_path, role.rules))
    }
    # A plain built-in role is the same in every setting, so sharing it ties nobody together.
    fixed = {item.key for item in base if isinstance(item, Role) and item.selectors is None}
    for item in own:
        fixed.discard(item.key)
        if (item.role if isinstance(item, Binding) else item.key) in powerful:
            yield item.key, _PATHS
    selection = Selection(roles)
    for role in roles:
        yield from ((role.key, feeder.key) for feeder in selection.of(role))
    for binding in (item for item in (*own, *base) if isinstance(item, Binding)):
        if binding.role not in fixed:
            yield binding.key, binding.role
        for subject in binding.subjects:
            key = subject.key(binding.namespace)
            yield binding.key, _EVERYBODY if _is_implicit(key) else key


def _is_implicit(subject: Key) -> bool:
    return subject.kind == "Group" and subject.name.startswith((ACCOUNTS, AUTHENTICATED, UNAUTHENTICATED))


def _connected(links: Iterable[tuple[Key, Key]]) -> dict[Key, Key]:
    """For each key that has a link, the first key of its island."""
    neighbours: dict[Key, list[Key]] = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    island: dict[Key, Key] = {}
    for first in neighbours:
        pending = [first]
        while pending:
            if (key := pending.pop()) not in island:
                island[key] = first
                pending += neighbours[key]
    return island
