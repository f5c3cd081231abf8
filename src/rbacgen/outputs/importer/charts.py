"""A chart's objects under its own conditions, and its gates as a policy can declare them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from rbacgen.model.conditions import ALWAYS, NEVER, And, Condition, Not, Or, all_of, any_of
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Key, Object
from rbacgen.model.settings import Setting
from rbacgen.model.space import SettingSpace


def declared_gates(space: SettingSpace, setting: Setting, note: Callable[[str], None]) -> list[Gate]:
    """With `setting` as their defaults, each after those that it requires."""
    required: dict[Gate, list[Gate]] = {gate: [] for gate in space.gates}
    unsaid = []
    for clause in space.constraint.terms if isinstance(space.constraint, And) else [space.constraint]:
        literals = clause.terms if isinstance(clause, Or) else ()
        match sorted(literals, key=lambda each: not isinstance(each, Not)):
            case [Not(Gate() as gate), Gate() as other] if _is_acyclic(required | {gate: [other]}):
                required[gate].append(other)
            case _:
                unsaid.append(clause)
    if (rest := all_of(unsaid)) is not ALWAYS:
        note(f"the chart refuses a setting unless {rest}, while the policy accepts it")
    gates: dict[Gate, Gate] = {}

    def declared(gate: Gate) -> Gate:
        if gate not in gates:
            gates[gate] = Gate(
                gate.name,
                default=setting.holds(gate),
                requires=list(map(declared, required[gate])),
                description=gate.description,
                value=gate.value,
                template=gate.template,
            )
        return gates[gate]

    for gate in space.gates:
        declared(gate)
        if not (gate.value or gate.template):
            note(
                f"the gate {gate.name} ({gate.description}) is tied to no value, so a generated template "
                f"reads featureGates.{gate.name}; give it template= to keep the chart's own option"
            )
    return list(gates.values())


def exclusive_forms(objects: Iterable[Object], gates: Iterable[Gate]) -> Iterator[Object]:
    """In a setting that the chart refuses, two forms of an object may overlap. A policy's may not."""
    space = SettingSpace(tuple(gates))
    taken: dict[Key, list[Condition]] = defaultdict(list)
    for item in objects:
        own, others = item.origin.condition, taken[item.key]
        if overlapping := [each for each in others if space.possible(own & each)]:
            own = space.simplified(own & ~any_of(overlapping))
        if own is not NEVER:
            others.append(own)
            yield replace(item, origin=item.origin._replace(condition=own))


def _is_acyclic(required: dict[Gate, list[Gate]]) -> bool:
    try:
        TopologicalSorter({gate.name: map(str, others) for gate, others in required.items()}).prepare()
    except CycleError:
        return False
    return True
