"""The part of a cluster that decides what two settings of a source differ in.

Comparing just that part gives the same difference as comparing everything, so each of many gates costs
what it touches, and not the size of the source.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rbacgen.access.aggregation import Selection
from rbacgen.access.authorizer import Identity
from rbacgen.model.conditions import Condition, atoms
from rbacgen.model.facts import Fact
from rbacgen.model.objects import Binding, Key, Object, Role
from rbacgen.model.parts import conditions_of, resolved
from rbacgen.model.rbac import Rbac
from rbacgen.model.settings import Setting


class Slices:
    """Its indexes hold every object of every setting, so they can only take in too much."""

    def __init__(self, gated: Rbac, layers: Sequence[Rbac | None] = (None,)) -> None:
        """`layers` lie on each other, the last on top. None stands for `gated`; the others are fixed."""
        self._layers = layers
        self._declared: dict[Key, list[Object]] = defaultdict(list)
        self._hanging_on: dict[Condition, set[Key]] = defaultdict(set)
        for item in gated.objects:
            self._declared[item.key].append(item)
            for atom in atoms(conditions_of(item)):
                self._hanging_on[atom].add(item.key)
        self._facts: dict[Key, list[Fact]] = defaultdict(list)
        for fact in gated.facts:
            self._facts[fact.key].append(fact)
            for atom in atoms(conditions_of(fact)):
                self._hanging_on[atom].add(fact.key)
        everything = [*gated.objects, *(item for layer in self._layers for item in layer or ())]
        self._index_aggregation([item for item in everything if isinstance(item, Role)])
        self._index_bindings(item for item in everything if isinstance(item, Binding))

    def compared(self, before: Setting, after: Setting, *, subjects: bool = True) -> tuple[Rbac, Rbac]:
        """Without `subjects` the two are enough for a diff by role only."""
        differing = (atom for atom in self._hanging_on if before.holds(atom) != after.holds(atom))
        keys = {key for atom in differing for key in self._hanging_on[atom]}
        if not keys.isdisjoint(self._aggregation):
            keys |= self._aggregated
        if subjects:
            concerned = {subject for key in keys for subject in self._concerned.get(key, ())}
            identities = {key for subject in concerned for key in (subject, *Identity.of(subject).keys)}
            keys.update(*(self._held.get(key, ()) for key in identities))
        if not keys.isdisjoint(self._aggregated):
            keys |= self._aggregation
        return self._objects(keys, before), self._objects(keys, after)

    def _index_aggregation(self, roles: list[Role]) -> None:
        selection = Selection(roles)
        aggregated = [role for role in roles if role.selectors is not None]
        self._aggregated = {role.key for role in aggregated}
        self._aggregation = self._aggregated | {
            each.key for role in aggregated for each in selection.of(role)
        }

    def _index_bindings(self, bindings: Iterable[Binding]) -> None:
        self._concerned: dict[Key, set[Key]] = defaultdict(set)
        self._held: dict[Key, set[Key]] = defaultdict(set)
        for binding in bindings:
            for subject in (each.key(binding.namespace) for each in binding.subjects):
                for key in (binding.key, binding.role):
                    self._concerned[key].add(subject)
                    self._held[subject].add(key)

    def _objects(self, keys: set[Key], setting: Setting) -> Rbac:
        own = Rbac(resolved((item for key in keys for item in self._declared.get(key, ())), setting))
        layers = (own if layer is None else layer for layer in self._layers)
        facts = resolved((fact for key in keys for fact in self._facts.get(key, ())), setting)
        return Rbac((item for layer in layers for key in keys if (item := layer.get(key))), facts=facts)
