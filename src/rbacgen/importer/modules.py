"""Which declarations go in which module."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rbacgen.importer.parts import ControllerPart, ObjectPart, Part, account_key
from rbacgen.model.objects import Binding, Key

MOST_LINES = 200
"""Of declarations in one module, unless a single one is longer."""
_LINES_FOR_OWN_MODULE = 40


class Module(NamedTuple):
    parts: list[Part]
    owner: Key | None = None
    """The account or role that all of it is about, if there is one."""
    topic: str = ""
    """Otherwise `controllers` or `roles`; empty if it holds the whole policy."""


def plan_modules(parts: Sequence[Part], lines: Callable[[Part], int]) -> list[Module]:
    """One module if it all fits; otherwise one for each large family, while the small ones share."""
    sizes = {part: lines(part) + 2 for part in parts}
    families = _families(parts)
    if sum(sizes.values()) <= MOST_LINES:
        return [Module([part for family in families.values() for part in family])]

    def packed(units: Sequence[list[Part]]) -> Iterator[list[Part]]:
        batch: list[Part] = []
        filled = 0
        for unit in units:
            size = sum(sizes[part] for part in unit)
            if batch and filled + size > MOST_LINES:
                yield batch
                batch, filled = [], 0
            batch += unit
            filled += size
        yield batch

    modules = []
    small: dict[str, list[list[Part]]] = defaultdict(list)
    for owner, family in families.items():
        if sum(sizes[part] for part in family) >= _LINES_FOR_OWN_MODULE:
            modules += [Module(batch, owner) for batch in packed([[part] for part in family])]
        else:
            small["controllers" if owner.kind == "ServiceAccount" else "roles"].append(family)
    return modules + [Module(batch, topic=topic) for topic, units in small.items() for batch in packed(units)]


def _families(parts: Sequence[Part]) -> dict[Key, list[Part]]:
    """Each account with the bindings that name it first and their roles; each other role with its own."""
    declared = {part.key for part in parts}
    bindings = [
        each
        for part in parts
        if isinstance(part, ObjectPart)
        for each in (part.item, *part.bindings)
        if isinstance(each, Binding)
    ]
    owners: dict[Key, Key] = {}
    for binding in bindings:
        accounts = (account_key(subject, binding) for subject in binding.subjects)
        if owner := next((key for key in accounts if key in declared), None):
            owners.setdefault(binding.key, owner)
            owners.setdefault(binding.role, owner)
    for binding in bindings:
        if binding.role in declared:
            owners.setdefault(binding.key, owners.get(binding.role, binding.role))
    families: dict[Key, list[Part]] = defaultdict(list)
    for part in parts:
        owner = part.key if isinstance(part, ControllerPart) else owners.get(part.key, part.key)
        families[owner].append(part)
    return families
