"""Which statements go in which module."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rbacgen.model.objects import Binding, Key
from rbacgen.outputs.importer.names import words
from rbacgen.outputs.importer.parts import ObjectPart, Part, account_key
from rbacgen.outputs.importer.statements import Statement

MOST_LINES = 360
"""Of declarations in one module, unless a single one is longer."""
_LINES_FOR_OWN_MODULE = 40

_Unit = tuple[list[str], list[Statement]]
"""Statements that stay together, after the words that set them apart."""


class Module(NamedTuple):
    statements: list[Statement]
    titles: Sequence[list[str]] = ()
    """The names that it might have, the best first."""
    owner: Key | None = None
    """The account or role that all of it is about, if there is one."""


def plan_modules(
    statements: Sequence[Statement], lines: Callable[[Statement], int], title: Callable[[Key], list[str]]
) -> list[Module]:
    """One module if it all fits; otherwise one for each large family, while the small ones share."""
    sizes = {each: lines(each) for each in statements}
    owners = _owners([part for each in statements for part in each.parts])
    families: dict[Key, list[Statement]] = defaultdict(list)
    mixed = set()
    for each in statements:
        own = {owners.get(part, part.key) for part in each.parts}
        families[min(own)].append(each)
        mixed.update([min(own)] if len(own) > 1 else [])
    if sum(sizes.values()) <= MOST_LINES:
        return [Module([each for family in families.values() for each in family])]

    def packed(stems: list[list[str]], units: Sequence[_Unit], owner: Key | None) -> Iterator[Module]:
        batches: list[list[_Unit]] = [[]]
        filled = 0
        for unit in units:
            size = sum(map(sizes.__getitem__, unit[1]))
            if batches[-1] and filled + size > MOST_LINES:
                batches.append([])
                filled = 0
            batches[-1].append(unit)
            filled += size
        for batch in batches:
            first, last = batch[0][0], batch[-1][0]
            spans = [[*stems[0][:1], *first[:n], "to", *last[:n]] for n in (1, 2, 3) if first[:n] != last[:n]]
            titles = [*spans, [*stems[0][:1], *first]] if len(batches) > 1 else stems
            yield Module([each for _, unit in batch for each in unit], titles, owner)

    def label(key: Key) -> list[str]:
        return [*(words(key.namespace) if many_namespaces and key not in mixed else ()), *title(key)]

    many_namespaces = len({key.namespace for key in families} - {""}) > 2
    modules: list[Module] = []
    small: dict[str, list[_Unit]] = defaultdict(list)
    for owner, family in families.items():
        if owner not in mixed and sum(map(sizes.__getitem__, family)) >= _LINES_FOR_OWN_MODULE:
            stems = [title(owner), [*title(owner), *words(owner.namespace or owner.kind)]]
            modules += packed(stems, [(label(each.parts[0].key), [each]) for each in family], owner)
        else:
            small["controllers" if owner.kind == "ServiceAccount" else "roles"].append((label(owner), family))
    for topic, units in small.items():
        modules += packed([[topic]], sorted(units, key=lambda unit: unit[0]), None)
    return modules


def _owners(parts: Sequence[Part]) -> dict[Part, Key]:
    """An account has the bindings that name it first, and their roles. Any other role has its bindings."""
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
    return {part: owners[part.key] for part in parts if isinstance(part, ObjectPart) and part.key in owners}
