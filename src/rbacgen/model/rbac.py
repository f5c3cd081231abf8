"""The one model: RBAC objects and the facts around them, each part under a condition and in a layer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from rbacgen.model.conditions import ALWAYS, NEVER, Condition, Since, any_of, constant, substitute
from rbacgen.model.facts import AppProject, Fact, Membership, Namespace, Workload
from rbacgen.model.gates import Gate
from rbacgen.model.objects import KINDS, Account, Binding, Key, Object, Role
from rbacgen.model.origin import Origin
from rbacgen.model.parts import narrowed, resolved, rewritten, with_origins
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting
from rbacgen.model.space import SettingSpace, Witness, unset_value

_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}
_ONE_SETTING = SettingSpace()


class Rbac:
    """In one setting, as in plain manifests, every condition is `ALWAYS`.

    Objects may share a key if their conditions differ. One that is always there replaces the earlier
    ones, as when they are applied in turn. Iterating gives the objects, without the facts.
    """

    def __init__(
        self, objects: Iterable[Object] = (), space: SettingSpace = _ONE_SETTING, facts: Iterable[Fact] = ()
    ) -> None:
        self.space = space
        self.facts = tuple(facts)
        """Several may share a key and a setting. Any of them may then be the one that counts."""
        self._by_key: dict[Key, tuple[Object, ...]] = {}
        for item in objects:
            if item.origin.condition is ALWAYS:
                self._by_key[item.key] = (item,)
            else:
                self._by_key[item.key] = (*self.versions(item.key), item)

    @cached_property
    def objects(self) -> tuple[Object, ...]:
        """By kind, in an order that applies cleanly, then by namespace and name."""
        keys = sorted(sorted(self._by_key), key=lambda key: _RANKS[key.kind])
        return tuple(item for key in keys for item in self._by_key[key])

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        return tuple(item for item in self.objects if isinstance(item, Role))

    @cached_property
    def bindings(self) -> tuple[Binding, ...]:
        return tuple(item for item in self.objects if isinstance(item, Binding))

    @cached_property
    def accounts(self) -> tuple[Account, ...]:
        return tuple(item for item in self.objects if isinstance(item, Account))

    @cached_property
    def workloads(self) -> tuple[Workload, ...]:
        return tuple(each for each in self.facts if isinstance(each, Workload))

    @cached_property
    def namespaces(self) -> tuple[Namespace, ...]:
        return tuple(each for each in self.facts if isinstance(each, Namespace))

    @property
    def to_apply(self) -> tuple[Namespace | Object, ...]:
        """What is rendered: the declared namespaces, then the objects."""
        declared = (each for each in self.namespaces if each.is_declared)
        return (*sorted(declared, key=lambda each: each.name), *self.objects)

    @cached_property
    def memberships(self) -> tuple[Membership, ...]:
        return tuple(each for each in self.facts if isinstance(each, Membership))

    @cached_property
    def projects(self) -> tuple[AppProject, ...]:
        return tuple(each for each in self.facts if isinstance(each, AppProject))

    def bindings_to(self, roles: Collection[Key]) -> Iterator[Binding]:
        """The bindings to any of those roles, in no order."""
        names = {role.name for role in roles}
        for versions in self._by_key.values():
            for each in versions:
                if isinstance(each, Binding) and each.role_name in names and each.role in roles:
                    yield each

    @property
    def object_keys(self) -> Collection[Key]:
        """In no order."""
        return self._by_key.keys()

    def versions(self, key: Key) -> Sequence[Object]:
        """The objects of that key. Which of them is there depends on the setting."""
        return self._by_key.get(key, ())

    def exists(self, key: Key) -> Condition:
        return any_of(each.origin.condition for each in self.versions(key))

    def get(self, key: Key) -> Object | None:
        """The object of that key, in one setting."""
        found = self._by_key.get(key)
        return found[-1] if found else None

    def role(self, key: Key) -> Role | None:
        found = self.get(key)
        return found if isinstance(found, Role) else None

    def with_objects(self, objects: Iterable[Object]) -> Rbac:
        """Other objects, among the same facts and settings."""
        return Rbac(objects, self.space, self.facts)

    def with_changed(self, keys: Iterable[Key], change: Callable[[Object], Object]) -> Rbac:
        """With the objects of those keys changed, though not their keys or their conditions."""
        changed = Rbac((), self.space, self.facts)
        changed._by_key = self._by_key | {key: tuple(map(change, self._by_key[key])) for key in keys}
        return changed

    def with_space(self, space: SettingSpace) -> Rbac:
        return Rbac(self.objects, space, self.facts)

    def with_origins(self, change: Callable[[Origin], Origin]) -> Rbac:
        """With the origin of each object, rule, subject and fact changed."""
        return Rbac(with_origins(self.objects, change), self.space, with_origins(self.facts, change))

    def rewritten(self, change: Callable[[Condition], Condition]) -> Rbac:
        """With each condition changed, and without the parts that are then never there."""
        return Rbac(rewritten(self.objects, change), self.space, rewritten(self.facts, change))

    def resolve(self, setting: Setting) -> Rbac:
        """What one setting switches on."""
        return Rbac(resolved(self.objects, setting), facts=resolved(self.facts, setting))

    def in_release(self, release: Release) -> Rbac:
        """As it stands in one release, with the gates that can be set there, and no dates left."""

        @cache
        def value(atom: Condition) -> Condition:
            if not (isinstance(atom, Gate) and atom.settable(release)):
                return unset_value(atom, release)
            required = [each for each in map(value, atom.required(release)) if isinstance(each, Gate)]
            return NEVER if NEVER in map(value, atom.required(release)) else atom.undated(release, required)

        gates = tuple(gate for gate in map(value, self.space.gates) if isinstance(gate, Gate))
        constraint = substitute(self.space.constraint, value)
        space = replace(self.space, gates=gates, releases=(None,), constraint=constraint)
        return self.rewritten(lambda condition: substitute(condition, value)).with_space(space)

    def on_top_of(self, base: Rbac) -> Rbac:
        """Both, under the gates of both. Where they share a key, this one's object is there if it can be.

        This one's releases count, if it has any. Before its first release, the base stands as it does
        in that release by default.
        """
        space, first = self.space.joined(base.space), base.space.releases[0]
        if space.releases[0] and first and space.releases[0] < first:
            covered, start = Since(first), Witness(first, {})
            base = base.rewritten(lambda when: covered & when | ~covered & constant(start.holds(when)))
        beneath = (
            narrowed(item, ~shadowed)
            for item in base.objects
            if (shadowed := self.exists(item.key)) is not ALWAYS
        )
        return Rbac((*beneath, *self.objects), space, (*base.facts, *self.facts))

    def __contains__(self, key: Key) -> bool:
        return key in self._by_key

    def __iter__(self) -> Iterator[Object]:
        return iter(self.objects)

    def __len__(self) -> int:
        return len(self._by_key)

    def __eq__(self, other: object) -> bool:
        """That of the manifests: conditions play no part."""
        return (
            isinstance(other, Rbac) and self._by_key == other._by_key and set(self.facts) == set(other.facts)
        )

    def __repr__(self) -> str:
        return f"<Rbac of {len(self)} objects>"
