"""The same rules for an install that is confined to some namespaces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rbacgen.catalogue import Catalogue
from rbacgen.errors import RbacgenError
from rbacgen.model.matching import Permission, permissions
from rbacgen.model.objects import Binding, Key, Object, Role, Rule
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.rbac import Rbac
from rbacgen.model.validation import namespace_fault
from rbacgen.outputs.transform.scopes import Scopes

_MOST_LISTED = 20
_REMAINDER = ":cluster"
"""Ends the name of a ClusterRole that holds the cluster-wide part of a role that must stay whole."""


class Namespaced(NamedTuple):
    rbac: Rbac
    notes: tuple[str, ...]
    cluster_wide: Mapping[Key, Sequence[Rule]]
    """What is still granted outside the namespaces, by the role that holds it."""

    def warnings(self, privileges_of: Callable[[Permission], Iterable[str]]) -> Iterator[str]:
        """One for each of those roles that holds a privilege, which may reach into any namespace."""
        for role, rules in self.cluster_wide.items():
            found = {name for rule in rules for each in permissions(rule) for name in privileges_of(each)}
            # A wildcard verb on a harmless resource opens nothing.
            if found := found - {"wildcard"}:
                yield f"{role} is not confined: cluster-wide it keeps {', '.join(sorted(found))}"


def namespaced(
    rbac: Rbac,
    namespaces: Sequence[str],
    catalogue: Catalogue,
    rules: Mapping[Key, Sequence[Rule]],
    cluster_scoped: Iterable[str] = (),
) -> Namespaced:
    """Turn what ClusterRoleBindings grant into grants in `namespaces`, as far as it can be.

    `rules` holds what each known role grants, built-in and aggregated ones included. `cluster_scoped`
    names, as `resource.group`, the resources without a namespace that the catalogue lacks.
    """
    if not namespaces:
        raise RbacgenError("no namespace is given", "List some, as in --namespaced team-a,team-b.")
    for namespace in namespaces:
        if fault := namespace_fault(namespace):
            raise RbacgenError(*fault)
    scopes = Scopes(catalogue, cluster_scoped)
    conversion = _Conversion(rbac, tuple(dict.fromkeys(namespaces)), scopes, rules)
    result = conversion.result()
    return Namespaced(result, (*dict.fromkeys(conversion.notes), *scopes.notes()), conversion.kept)


class _Conversion:
    def __init__(
        self, rbac: Rbac, namespaces: Sequence[str], scopes: Scopes, rules: Mapping[Key, Sequence[Rule]]
    ) -> None:
        self._rbac = rbac
        self._namespaces = namespaces
        self._scopes = scopes
        self._rules = rules
        self._objects = {item.key: item for item in rbac}
        self._bindings = _by_role(rbac.bindings)
        self._selectors = [selector for role in rbac.roles for selector in role.selectors or ()]
        self._named = {
            name
            for role in rbac.roles
            for rule in role.rules
            if {"clusterroles", "*"}.intersection(rule.resources)
            for name in rule.names
        }
        self.notes: list[str] = []
        self.kept: dict[Key, Sequence[Rule]] = {}

    def result(self) -> Rbac:
        added: list[Object] = []
        for key, bindings in self._bindings.items():
            if any(binding.kind == "ClusterRoleBinding" for binding in bindings):
                added += self._converted(key, bindings)
        self.notes += [
            f"{role.key} stays as it is: no ClusterRoleBinding here grants it"
            for role in self._rbac.roles
            if role.kind == "ClusterRole" and all(each.namespace for each in self._bindings.get(role.key, ()))
        ]
        self._merge(added)
        return Rbac(self._objects.values())

    def _converted(self, key: Key, bindings: Sequence[Binding]) -> Iterator[Object]:
        wide = [binding for binding in bindings if not binding.namespace]
        inside, outside = self._scopes.split(self._rules.get(key, ()))
        role = self._rbac.role(key)
        if outside and not inside and not (role and role.selectors):
            self._note_kept(key, outside)
        elif role is None or self._must_stay_whole(role):
            if key not in self._rules:
                self.notes.append(f"{key} is not known here: whatever it grants outside namespaces is lost")
            for binding in wide:
                yield from self._bound_in_namespaces(binding, "ClusterRole")
                yield from self._remainder(binding, outside)
        else:
            yield from self._divided(role, inside, outside, [each for each in bindings if each.namespace])
            for binding in wide:
                yield from self._bound_in_namespaces(binding, "Role")
                if not outside:
                    del self._objects[binding.key]

    def _must_stay_whole(self, role: Role) -> bool:
        """Whether the cluster fills the role, or something other than a binding depends on it."""
        return (
            role.selectors is not None
            or role.name in self._named
            or any("aggregate-to-" in key for key, _ in role.labels)
            or any(selector.selects(role.labels) for selector in self._selectors)
        )

    def _divided(
        self, role: Role, inside: tuple[Rule, ...], outside: tuple[Rule, ...], local: Sequence[Binding]
    ) -> Iterator[Role]:
        rules = dict.fromkeys(self._namespaces, inside)
        for binding in local:
            # In one namespace even a cluster-scoped resource can count: the namespace itself, or `bind`.
            rules[binding.namespace] = tuple(rule for rule in role.rules if not rule.urls)
            self._objects[binding.key] = replace(binding, role_kind="Role")
        for namespace, kept in rules.items():
            yield replace(role, kind="Role", namespace=namespace, rules=kept)
        if outside:
            self._objects[role.key] = replace(role, rules=outside)
            self._note_kept(role.key, outside)
        else:
            del self._objects[role.key]

    def _bound_in_namespaces(self, binding: Binding, role_kind: str) -> Iterator[Binding]:
        for namespace in self._namespaces:
            yield replace(binding, kind="RoleBinding", namespace=namespace, role_kind=role_kind)

    def _remainder(self, binding: Binding, outside: tuple[Rule, ...]) -> Iterator[Role]:
        if not outside:
            del self._objects[binding.key]
            return
        name = binding.name + _REMAINDER
        role = Role("ClusterRole", name, "", (), (), binding.origin, binding.of_controller, outside)
        self._objects[binding.key] = replace(binding, role_name=name)
        self._note_kept(role.key, outside)
        yield role

    def _note_kept(self, role: Key, rules: Sequence[Rule]) -> None:
        self.kept[role] = rules
        kept = list(dict.fromkeys(p._replace(name=None).target for rule in rules for p in permissions(rule)))
        more = len(kept) - _MOST_LISTED
        listed = ", ".join(kept[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
        self.notes.append(f"{role} stays cluster-wide for what has no namespace: {listed}")

    def _merge(self, added: Sequence[Object]) -> None:
        """Add the new objects. One may join a namesake only if that grants nobody anything new."""
        earlier = _by_role(item for item in self._rbac.bindings if item.role_kind == "Role")
        later = _by_role(item for item in added if isinstance(item, Binding))
        for item in added:
            other = self._objects.get(item.key)
            if other is None:
                # A binding to a missing Role must not come to life.
                placed = None if earlier[item.key] else item
            else:
                placed = self._joined(other, item, earlier[item.key], later[item.key])
            if placed is None:
                raise RbacgenError(
                    f"a namespaced install needs the name {item.key}, which is in use for something else",
                    "Rename one of the two, or leave that namespace out.",
                    (other or earlier[item.key][0]).origin,
                )
            self._objects[item.key] = placed

    def _joined(
        self, old: Object, new: Object, bound_to_old: list[Binding], bound_to_new: list[Binding]
    ) -> Object | None:
        """Two namesakes as one object, or None if their subjects differ."""
        if isinstance(old, Binding) and isinstance(new, Binding):
            return old if old.role == new.role and _subjects([old]) == _subjects([new]) else None
        if not (isinstance(old, Role) and isinstance(new, Role) and new.namespace):
            return None
        of_cluster_role = self._bindings[Key("ClusterRole", "", new.name)]
        local = [each for each in of_cluster_role if each.namespace == new.namespace]
        if _subjects([*bound_to_new, *local]) != _subjects(bound_to_old):
            return None
        return replace(
            old,
            rules=(*old.rules, *(rule for rule in new.rules if not PermissionSet(old.rules).covers(rule))),
        )


def _by_role(bindings: Iterable[Binding]) -> dict[Key, list[Binding]]:
    found = defaultdict(list)
    for binding in bindings:
        found[binding.role].append(binding)
    return found


def _subjects(bindings: Iterable[Binding]) -> set[Key]:
    return {subject.key(binding.namespace) for binding in bindings for subject in binding.subjects}
