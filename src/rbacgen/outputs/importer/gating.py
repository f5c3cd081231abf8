"""Several renderings of one chart as a single set of objects, with conditions on what differs.

With no gate on, the result is the base; with one on, it is that gate's rendering. With several on,
what any of them adds is there and what any of them removes is not. No rule ever grants what
the same role has in neither the base nor the rendering of a gate that is on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from rbacgen.model.conditions import ALWAYS, Condition, all_of, any_of
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Binding, Guard, Key, Object, Role, Rule, Subject
from rbacgen.model.origin import NOWHERE
from rbacgen.model.parts import GUARDED_FIELDS
from rbacgen.model.rbac import Rbac

T = TypeVar("T")
Entry = TypeVar("Entry", bound=Rule | Subject)
Versions = Mapping[Gate | None, T]
"""What each rendering has in one place. None stands for the base."""


def gated_objects(base: Rbac, renderings: Mapping[Gate, Rbac], note: Callable[[str], None]) -> list[Object]:
    """Every object with its conditions attached. One whose metadata varies is there once for each form."""
    everything: dict[Gate | None, Rbac] = {None: base}
    everything.update(renderings.items())
    objects: list[Object] = []
    for key in (item.key for item in Rbac(item for rbac in everything.values() for item in rbac)):
        versions = {gate: item for gate, rbac in everything.items() if (item := rbac.get(key))}
        removers = [gate for gate in renderings if gate not in versions]
        for form, condition in _forms(key, versions, removers, note):
            objects.append(_filled(replace(form, origin=NOWHERE.narrowed(condition)), versions))
    return objects


def _presence(having: Iterable[Gate | None], among: Iterable[Gate | None]) -> Condition:
    """When a thing is there, given which of the renderings have it."""
    having = list(having)
    lacking = [gate for gate in among if gate not in having]
    if not lacking:
        return ALWAYS
    return _none_on(lacking) if None in having else _any_on(having)


def _any_on(gates: Iterable[Gate | None]) -> Condition:
    return any_of(gate for gate in gates if gate is not None)


def _none_on(gates: Iterable[Gate | None]) -> Condition:
    return all_of(~gate for gate in gates if gate is not None)


def _forms(
    key: Key, versions: Versions[Object], removers: list[Gate], note: Callable[[str], None]
) -> Iterable[tuple[Object, Condition]]:
    """The object without its rules or subjects, in each form that it takes, under exclusive conditions."""
    forms: dict[Object, list[Gate | None]] = defaultdict(list)
    for gate, item in versions.items():
        if isinstance(item, Role):
            item = replace(item, rules=())
        forms[replace(item, subjects=()) if isinstance(item, Binding) else item].append(gate)
    changers = [gates for gates in forms.values() if None not in gates]
    if len(changers) > 1:
        names = " and ".join(str(gates[0]) for gates in changers)
        note(
            f"{key}: {names} each change more than its rules or subjects; where several are on, the last wins"
        )
    kept = _none_on(removers) if None in versions else ALWAYS
    for form, gates in forms.items():
        later = changers if None in gates else changers[changers.index(gates) + 1 :]
        chosen = ALWAYS if None in gates else _any_on(gates)
        yield form, chosen & _none_on(gate for each in later for gate in each) & kept


def _filled(form: Object, versions: Versions[Object]) -> Object:
    if isinstance(form, Role):
        rules = {
            gate: role.rules
            for gate, role in versions.items()
            if isinstance(role, Role) and role.selectors == form.selectors
        }
        return replace(form, rules=tuple(_gated_rule(slot, rules) for slot in _aligned(rules)))
    if isinstance(form, Binding):
        # A subject of the binding to one role must not gain, through two gates together, the other role.
        subjects = {
            gate: binding.subjects
            for gate, binding in versions.items()
            if isinstance(binding, Binding) and binding.role == form.role
        }
        gated = [
            replace(slot.first, origin=NOWHERE.narrowed(_presence(slot.versions, subjects)))
            for slot in _aligned(subjects)
        ]
        return replace(form, subjects=tuple(gated))
    return form


@dataclass(eq=False)
class _Slot(Generic[Entry]):
    """One rule or subject, as each rendering that has it spells it."""

    first: Entry
    versions: dict[Gate | None, Entry] = field(default_factory=dict)
    superseded_by: list[Gate | None] = field(default_factory=list)
    """Gates whose rendering has, in a slot of its own, a rule that takes this one's place."""


def _aligned(lists: Versions[Sequence[Entry]]) -> list[_Slot[Entry]]:
    """The lists laid side by side. What is new goes after the entry that it follows in its own list."""
    slots: list[_Slot[Entry]] = []
    for gate, entries in lists.items():
        equal: dict[Entry, list[_Slot[Entry]]] = defaultdict(list)
        for slot in reversed(slots):
            for version in dict.fromkeys(slot.versions.values()):
                equal[version].append(slot)
        homes = [_claim(equal[entry], gate, entry) for entry in entries]
        vacant: dict[str, list[_Slot[Entry]]] = defaultdict(list)
        for slot in slots:
            if None in slot.versions and gate not in slot.versions:
                for target in _targets(slot.first):
                    vacant[target].append(slot)
        added: dict[_Slot[Entry] | None, list[_Slot[Entry]]] = defaultdict(list)
        previous = None
        for entry, home in zip(entries, homes, strict=True):
            if home is None and (nearest := _take_nearest(vacant, entry)):
                previous = nearest
                if _varies_in_one_way(nearest.first, [*nearest.versions.values(), entry]):
                    home = _claim([nearest], gate, entry)
                else:
                    nearest.superseded_by.append(gate)
            if home is None:
                added[previous].append(_Slot(entry, {gate: entry}))
            previous = home or previous
        slots = added[None] + [each for slot in slots for each in (slot, *added[slot])]
    return slots


def _claim(candidates: list[_Slot[Entry]], gate: Gate | None, entry: Entry) -> _Slot[Entry] | None:
    while candidates:
        slot = candidates.pop()
        if gate not in slot.versions:
            slot.versions[gate] = entry
            return slot
    return None


def _targets(entry: Rule | Subject) -> tuple[str, ...]:
    """A rule can be a changed form only of one that shares any of these. A subject has no changed forms."""
    return entry.resources + entry.urls if isinstance(entry, Rule) else ()


def _take_nearest(vacant: dict[str, list[_Slot[Entry]]], entry: Entry) -> _Slot[Entry] | None:
    candidates = dict.fromkeys(slot for target in _targets(entry) for slot in vacant[target])
    nearest = max(candidates, key=lambda slot: _likeness(slot.first, entry), default=None)
    if nearest is None or not _likeness(nearest.first, entry):
        return None
    for target in _targets(nearest.first):
        vacant[target].remove(nearest)
    return nearest


def _likeness(old: Entry, new: Entry) -> float:
    """Above zero if each list keeps some entry, so that conditions on entries can express the change."""
    if not (isinstance(old, Rule) and isinstance(new, Rule) and old.groups == new.groups):
        return 0
    likeness = 1.0
    for name in GUARDED_FIELDS:
        before, after = set(getattr(old, name)), set(getattr(new, name))
        if before or after:
            likeness *= len(before & after) / len(before | after)
    return likeness


def _varies_in_one_way(base: Entry, versions: list[Entry]) -> bool:
    # One gate's verb and another's resource would together grant a pair that neither rendering has.
    changed = {version for version in versions if version != base}
    lists = {
        name for name in GUARDED_FIELDS for each in changed if getattr(each, name) != getattr(base, name)
    }
    return len(changed) == 1 or len(lists) == 1


def _gated_rule(slot: _Slot[Rule], among: Versions[object]) -> Rule:
    condition = _presence([*slot.versions, *slot.superseded_by], among)
    if slot.superseded_by:
        # It stays beside its successor for the sake of what other gates add to it.
        changers = [gate for gate, rule in slot.versions.items() if rule != slot.first]
        condition &= _none_on(slot.superseded_by) | _any_on(changers)
    lists: dict[str, tuple[str, ...]] = {}
    guards = []
    for name in GUARDED_FIELDS:
        holders: dict[str, list[Gate | None]] = defaultdict(list)
        for gate, rule in slot.versions.items():
            for value in getattr(rule, name):
                holders[value].append(gate)
        lists[name] = tuple(sorted(holders))
        guards += [Guard(name, value, _presence(gates, slot.versions)) for value, gates in holders.items()]
    return Rule(
        groups=slot.first.groups,
        origin=NOWHERE.narrowed(condition),
        guards=tuple(guard for guard in guards if guard.condition is not ALWAYS),
        **lists,
    )
