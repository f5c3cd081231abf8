"""The placements under which two different objects, or two subjects, would become one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS, Condition, any_of, constant
from rbacgen.model.objects import Key, Object
from rbacgen.outputs.transform.relocate.ownership import ACCOUNTS_GROUP, Ownership
from rbacgen.outputs.transform.relocate.placement import Placement, Refusal

_REMEDY = "Choose another namespace or prefix, or rename one of them."


def collisions(
    objects: Sequence[Object], others: Iterable[Key], ownership: Ownership, placement: Placement
) -> Iterator[Refusal]:
    """`others` are the keys that the source refers to, and those that the cluster already holds."""
    versions: dict[Key, list[Object]] = defaultdict(list)
    for item in objects:
        versions[item.key].append(item)

    def present(key: Key) -> Condition:
        # An account that is switched off may still be bound, and what is bound to it would be shared.
        if key.kind == "ServiceAccount" or key not in versions:
            return ALWAYS
        return any_of(item.origin.condition for item in versions[key])

    keys = sorted({*others, *ownership.declared, *ownership.moving})
    for key, other in _candidates(keys, ownership):
        prefix = other.name.removesuffix(key.name)
        same_treatment = (key in ownership.declared) == (other in ownership.declared)
        same_name = ALWAYS if same_treatment else placement.prefix_is(prefix)
        same = same_name & _same_namespace(key, other, ownership, placement)
        origin = versions[key][0].origin if key in versions else None
        problem = Diagnostic(
            f"it would get the same name and namespace as {other}", _REMEDY, origin, str(key)
        )
        yield Refusal(same & present(key) & present(other), problem)
    for key in keys:
        if key.kind == "Group" and key.name.startswith(ACCOUNTS_GROUP) and ownership.homes:
            yield _joined_group(key.name, ownership, placement)


def _candidates(keys: Sequence[Key], ownership: Ownership) -> Iterator[tuple[Key, Key]]:
    """Each pair, once, whose names can meet. If only one of the two takes the prefix, it comes first."""
    namesakes: dict[tuple[str, str], list[Key]] = defaultdict(list)
    for key in keys:
        namesakes[key.kind, key.name].append(key)
    for key in keys:
        declared = key in ownership.declared
        if key in ownership.moving:
            for other in namesakes[key.kind, key.name]:
                alike = (other in ownership.declared) == declared
                if alike and (other not in ownership.moving or key < other):
                    yield key, other
        if not declared:
            for start in range(len(key.name)):
                ending = namesakes.get((key.kind, key.name[start:]), ())
                yield from ((own, key) for own in ending if own in ownership.declared)


def _same_namespace(key: Key, other: Key, ownership: Ownership, placement: Placement) -> Condition:
    together = constant(key.namespace == other.namespace)
    staying = [each for each in (key, other) if each not in ownership.moving]
    if len(staying) == 1:
        return placement.namespace_is(staying[0].namespace) | (together & ~placement.moves)
    return together if staying else together | placement.moves


def _joined_group(group: str, ownership: Ownership, placement: Placement) -> Refusal:
    """Accounts that move into a namespace join the group of its accounts, and get what that is granted."""
    if ownership.home_of_group(group):
        joined = placement.moves & constant(len(ownership.homes) > 1)
    else:
        joined = placement.namespace_is(group.removeprefix(ACCOUNTS_GROUP)) & placement.moves
    return Refusal(
        joined,
        Diagnostic(
            f"the move would add accounts to the group {group}, and so grant them more",
            "Bind the accounts by name, or choose another namespace.",
        ),
    )
